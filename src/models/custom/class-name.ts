/** The name that tfjs gives an object's class. A subclass inherits that of its parent, but may do anything. */
export function classOf({ constructor }: object): string {
  return Object.hasOwn(constructor, 'className')
    ? Reflect.get(constructor, 'className')
    : `${constructor.name} (a custom class)`;
}
