// What a batch of a LayersModel must be like. It is checked whole, before it is cut into slices.
import type { Leaf, Tree } from './tensor-trees.js';

/** An input or an output. A length of null is any. */
export interface Port {
  name: string;
  shape: (number | null)[];
}

export interface Output extends Port {
  /** The name of its loss, unless that is a function. */
  loss?: string;
}

export interface Signature {
  inputs: Port[];
  outputs: Output[];
}

const SPARSE = 'sparseCategoricalCrossentropy';
const KEYS = ['xs', 'ys', 'sampleWeight'];

function isRecord(value: unknown): value is Record<string, unknown> {
  return value?.constructor === Object;
}

function format(shape: Port['shape']): string {
  return `[${shape.map((length) => length ?? '*').join(', ')}]`;
}

/** A value for each port, from one value, a list, or an object by name. `absent` is for a name left out. */
export function byPort<T>(given: unknown, ports: Port[], role: string, absent?: T): T[] {
  const names = ports.map(({ name }) => name);
  const unknown = isRecord(given) && Object.keys(given).find((key) => !names.includes(key));
  if (unknown) throw new Error(`${role} has "${unknown}", but the model has ${names.join(', ')}`);
  const found = isRecord(given) ? names.map((name) => given[name] ?? absent) : [given].flat();
  if (found.length === names.length && !found.includes(undefined)) return found as T[];
  throw new Error(`${role} must have one value for each of ${names.join(', ')}`);
}

/** The parts of a batch, in the model's order. `T` stands for a tensor. */
export function partsOf<T>(
  batch: unknown,
  { inputs, outputs }: Signature,
): { xs: T[]; ys: T[]; weights: (T | null)[] } {
  const form = "A LayersModel's batch is { xs, ys }, and may have a sampleWeight";
  if (!isRecord(batch)) throw new Error(form);
  const unknown = Object.keys(batch).find((key) => !KEYS.includes(key));
  if (unknown) throw new Error(`${form}. Nothing would read its "${unknown}": leave that out`);
  const { xs, ys, sampleWeight = null } = batch;
  const isForAll = !Array.isArray(sampleWeight) && !isRecord(sampleWeight);
  return {
    xs: byPort(xs, inputs, 'xs'),
    ys: byPort(ys, outputs, 'ys'),
    weights: isForAll
      ? outputs.map(() => sampleWeight as T | null)
      : byPort<T | null>(sampleWeight, outputs, 'sampleWeight', null),
  };
}

/** A sparse target has a class's number where the output has a value for each class. */
export function targetShape({ shape, loss }: Output): Port['shape'] {
  return loss === SPARSE ? [...shape.slice(0, -1), 1] : shape;
}

/** As in `model.fit`, [n] stands for [n, 1]. So it does for any longer shape whose last axis has length 1. */
export function fullShape(shape: number[], wanted: Port['shape']): number[] {
  const lacksLast =
    shape.length === wanted.length - 1 && (shape.length === 1 || wanted.at(-1) === 1);
  return lacksLast ? [...shape, 1] : shape;
}

function fits(shape: number[], wanted: Port['shape']): boolean {
  return (
    shape.length === wanted.length &&
    wanted.every((length, axis) => axis === 0 || length === null || length === shape[axis])
  );
}

function requireShape(role: string, { shape }: Leaf, wanted: Port['shape'], advice = ''): void {
  if (fits(fullShape(shape, wanted), wanted)) return;
  throw new Error(
    `${role} has shape ${format(shape)}, but the model needs ${format(wanted)}${advice}`,
  );
}

function checkTarget(target: Leaf, output: Output): void {
  const role = `ys for ${output.name}`;
  const advice = {
    categoricalCrossentropy: `. Give one-hot rows, or for class numbers use the loss ${SPARSE}`,
    [SPARSE]: '. Give class numbers, or for one-hot rows use the loss categoricalCrossentropy',
  }[output.loss ?? ''];
  requireShape(role, target, targetShape(output), advice);
  if (output.loss !== SPARSE) return;
  const classes = output.shape.at(-1) ?? Infinity;
  // A negative number adds nothing to the loss, which is how padding is marked.
  const odd = target.values.find((value) => !Number.isInteger(value) || value >= classes);
  if (odd !== undefined)
    throw new Error(`${role} has ${odd}, but its classes are the numbers from 0 to ${classes - 1}`);
}

/** A weight is for an example, or for each of its steps. */
function checkWeight({ shape }: Leaf, target: Leaf, output: Output): void {
  const steps = fullShape(target.shape, targetShape(output)).slice(0, -1);
  const allowed = [[target.shape[0]], [target.shape[0], 1], steps, [...steps, 1]];
  if (allowed.some((each) => fits(shape, each))) return;
  const wanted = new Set([allowed[0], steps].map(format));
  throw new Error(
    `sampleWeight for ${output.name} has shape ${format(shape)}, but must have ${[...wanted].join(' or ')}`,
  );
}

/** Returns the batch. */
export function checkBatch(batch: Tree, signature: Signature): Tree {
  const { form, leaves } = batch;
  const { xs, ys, weights } = partsOf<number>(form, signature);
  if ([...xs, ...ys, ...weights].some((index) => index !== null && typeof index !== 'number'))
    throw new Error(
      'xs, ys and sampleWeight must each be a tensor, or an array or object of tensors',
    );
  for (const [i, { name, shape }] of signature.inputs.entries())
    requireShape(`xs for ${name}`, leaves[xs[i]], shape);
  for (const [i, output] of signature.outputs.entries()) {
    const weight = weights[i];
    checkTarget(leaves[ys[i]], output);
    if (weight !== null) checkWeight(leaves[weight], leaves[ys[i]], output);
  }
  return batch;
}
