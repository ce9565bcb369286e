// Code cannot be sent to a thread, so tfjs's own layers, losses and metrics are sent by name.
import { tf, tfLayers } from '../../backends/tf.js';
import { classOf } from './class-name.js';
import { mapLeaves } from './tensor-trees.js';

export const NEEDS_MODULE =
  'Code cannot be sent to a worker thread, so this model needs a module: put the code that makes and ' +
  'compiles it in a file\'s default export, and name that file with the option "model-module"';

/** The name by which a thread can look for the layer's class. */
export function stockClassOf(layer: object, role: string): string {
  const isCustom = !Object.hasOwn(layer.constructor, 'className') || Object.hasOwn(layer, 'call');
  if (isCustom) throw new Error(`${role} has code of its own. ${NEEDS_MODULE}`);
  return classOf(layer);
}

/** Whether `given` computes as `sample` does. tfjs exports few of its classes, so a sample stands for one. */
export function isLike(given: object, sample: object): boolean {
  return given.constructor === sample.constructor && !Object.hasOwn(given, 'call');
}

function stockFunctions(): Map<string, unknown> {
  const named = Object.entries({ losses: tf.losses, metrics: tfLayers().metrics }).flatMap(
    ([space, functions]) =>
      Object.entries(functions).map(([name, each]) => [`tf.${space}.${name}`, each] as const),
  );
  return new Map(named);
}

/** Such as tf.losses.huberLoss. A user's own function has none. */
export function stockNameOf(code: unknown): string | undefined {
  return [...stockFunctions()].find(([, each]) => each === code)?.[0];
}

/** The `loss` or the `metrics` of `compile()`, with a name in the place of each function. */
export function withNames(given: unknown, role: 'loss' | 'metric'): unknown {
  return mapLeaves(given, (each) => {
    const name = typeof each === 'function' ? stockNameOf(each) : (each ?? '');
    if (name !== undefined) return name || undefined;
    const own = (each as () => void).name;
    throw new Error(`The ${role}${own && ` ${own}`} is a custom function. ${NEEDS_MODULE}`);
  });
}

export function withFunctions(named: unknown): unknown {
  const functions = stockFunctions();
  return mapLeaves(named, (each) => functions.get(each as string) ?? each);
}
