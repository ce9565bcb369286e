import { LIMITS, pastLimit } from '../common/limits.js';
import { roundUp, sizeOf } from '../common/numbers.js';
import { deriveSeed, Random } from '../common/random.js';
import type { NamedArrays } from '../io/npz.js';
import { memoryLimit, tooLittleMemory } from '../system/memory.js';
import type { ParameterSpec } from './model.js';

/** Each tensor is padded to a multiple of this many floats. */
const ALIGNMENT = 64;

export interface Slot extends ParameterSpec {
  begin: number;
  end: number;
}

type Shaped = Pick<ParameterSpec, 'name' | 'shape'>;

/** A length of 0 stands for that of a vocabulary that is not yet read. */
function requireShape({ name, shape }: Shaped, found: number[], file: string): void {
  if (found.length === shape.length && shape.every((length, i) => !length || length === found[i]))
    return;
  throw new Error(
    `${name} in ${file} has shape [${found.join(', ')}], ` +
      `but the options and vocabularies ask for [${shape.join(', ')}]`,
  );
}

/** Fails unless `arrays` has every tensor. Ask before making room for what options claim. */
export function requireTensors(specs: Shaped[], arrays: NamedArrays, file: string): void {
  for (const spec of specs) {
    const array = arrays.get(spec.name);
    if (!array) throw new Error(`The model ${file} has no tensor ${spec.name}`);
    requireShape(spec, array.shape, file);
  }
}

function requireRoom(tensors: number, weights: number): void {
  const subject = 'The options ask for a model with';
  const advice = 'Lower dim-emb, transformer-dim-ffn, dim-vocabs or the depths';
  // Its file has up to two more arrays, of options.
  if (tensors + 2 > LIMITS.arrays) throw pastLimit(subject, LIMITS.arrays, `arrays. ${advice}`);
  if (weights > LIMITS.elements) throw pastLimit(subject, LIMITS.elements, `weights. ${advice}`);
  const needed = weights * Float32Array.BYTES_PER_ELEMENT;
  const limit = memoryLimit();
  if (needed > limit.withSwap)
    throw tooLittleMemory(
      'One copy of the weights that the options ask for',
      needed,
      limit,
      advice,
    );
}

/**
 * Where each tensor lies in a flat array of all weights. It is the order and padding of Marian's
 * optimizer file, so flat arrays are saved as they are.
 */
export class Layout {
  readonly slots: Slot[];
  readonly size: number;

  constructor(parameters: ParameterSpec[]) {
    let next = 0;
    this.slots = parameters
      .toSorted((a, b) => (a.name < b.name ? -1 : 1))
      .map((spec) => {
        const begin = next;
        next += roundUp(sizeOf(spec.shape), ALIGNMENT);
        return { ...spec, begin, end: begin + sizeOf(spec.shape) };
      });
    this.size = next;
    requireRoom(this.slots.length, this.size);
  }

  /** Random starting weights. Each tensor's depend only on the seed and its name. */
  initialWeights(seed: number): Float32Array {
    const flat = new Float32Array(this.size);
    for (const { name, start, begin, end } of this.slots) {
      if ('fill' in start) {
        flat.fill(start.fill, begin, end);
        continue;
      }
      const random = new Random(deriveSeed(seed, 'weights', name));
      for (let i = begin; i < end; i++) flat[i] = (2 * random.uniform() - 1) * start.range;
    }
    return flat;
  }

  /** Views of `flat`, by tensor name. */
  toArrays(flat: Float32Array): NamedArrays {
    return new Map(
      this.slots.map(({ name, shape, begin, end }) => [
        name,
        { shape, data: flat.subarray(begin, end) },
      ]),
    );
  }

  /** Copies the tensors that `arrays` has into `flat`, and returns the names of the others. */
  copyArrays(arrays: NamedArrays, flat: Float32Array, file: string): string[] {
    const missing: string[] = [];
    for (const slot of this.slots) {
      const array = arrays.get(slot.name);
      if (array) {
        requireShape(slot, array.shape, file);
        flat.set(array.data, slot.begin);
      } else missing.push(slot.name);
    }
    return missing;
  }

  /** `flat`, filled from `arrays`, which must have every tensor. */
  fromArrays(
    arrays: NamedArrays,
    file: string,
    flat: Float32Array = new Float32Array(this.size),
  ): Float32Array {
    requireTensors(this.slots, arrays, file);
    this.copyArrays(arrays, flat, file);
    return flat;
  }
}
