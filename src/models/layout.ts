import { roundUp, sizeOf } from '../common/numbers.js';
import { deriveSeed, Random } from '../common/random.js';
import type { NamedArrays } from '../io/npz.js';
import type { ParameterSpec } from './model.js';

/** Each tensor is padded to a multiple of this many floats. */
const ALIGNMENT = 64;

export interface Slot extends ParameterSpec {
  begin: number;
  end: number;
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
    for (const { name, shape, begin } of this.slots) {
      const array = arrays.get(name);
      if (!array) missing.push(name);
      else if (String(array.shape) === String(shape)) flat.set(array.data, begin);
      else {
        throw new Error(
          `${name} in ${file} has shape [${array.shape.join(', ')}], ` +
            `but the options and vocabularies ask for [${shape.join(', ')}]`,
        );
      }
    }
    return missing;
  }

  /** `flat`, filled from `arrays`, which must have every tensor. */
  fromArrays(
    arrays: NamedArrays,
    file: string,
    flat: Float32Array = new Float32Array(this.size),
  ): Float32Array {
    const missing = this.copyArrays(arrays, flat, file);
    if (missing.length > 0) throw new Error(`The model ${file} has no tensor ${missing[0]}`);
    return flat;
  }
}
