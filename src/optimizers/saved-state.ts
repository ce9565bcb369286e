// What the optimizer file says of each tensor: whose state its range holds, and how far that has come.
import type { Range } from '../common/ranges.js';
import type { NamedArrays, NpyArray } from '../io/npz.js';
import type { Layout } from '../models/layout.js';
import type { OptimizerOptions } from './options.js';
import { groupOf } from './parameter-groups.js';
import { adam, ADAM_CORRECTIONS } from './rules/adam.js';
import { type RuleName, RULES } from './rules/registry.js';
import type { StateArrays } from './update-rule.js';

/** Marian's name for the smoothed weights. */
export const AVERAGE = 'exp_smoothing';
/** Ours, with quantize-bits: the smoothed weights after rounding, which are the model's. */
export const QUANTIZED = 'quantized_parameters';
/** Ours. Marian looks its arrays up by name, so it ignores this one. */
export const TENSOR_STATES = 'special:tensors.json';
/** Of format 1: the corrections of each parameter group, by its place in the list. */
const GROUP_CORRECTIONS = 'group_denoms';

export interface TensorState {
  /** The rule that wrote the tensor's range of the optimizer's arrays. */
  rule: RuleName;
  corrections: number[];
}

/** By name. A tensor that is not trained has none. */
export type TensorStates = Map<string, TensorState>;

export type RuleOptions = Pick<OptimizerOptions, 'optimizer' | 'parameter-groups'>;

export function statesArray(states: TensorStates): NpyArray {
  const data = Int8Array.from(Buffer.from(JSON.stringify([...states])));
  return { shape: [data.length], data };
}

/** Nothing if the file does not list them. */
export function storedStates(saved: NamedArrays): TensorStates | undefined {
  const stored = saved.get(TENSOR_STATES);
  return stored && new Map(JSON.parse(new TextDecoder().decode(stored.data)));
}

/** The range of the state arrays with these keys, under any rule's names. Nothing if one is missing. */
export function savedRange(
  saved: NamedArrays,
  keys: string[],
  { begin, end }: Range,
): StateArrays | undefined {
  const arrays: StateArrays = {};
  for (const key of keys) {
    const array = Object.values(RULES)
      .map(({ savedNames }) => saved.get(savedNames[key]))
      .find(Boolean);
    if (!array) return undefined;
    arrays[key] = array.data.subarray(begin, end) as Float32Array;
  }
  return arrays;
}

/** `layout` and `options` are those that the file was saved with. Marian's files and format 1 need them. */
export function savedStates(
  saved: NamedArrays,
  layout: Layout,
  options: RuleOptions,
): TensorStates {
  const stored = storedStates(saved);
  if (stored) return stored;

  // Only Adam and Adagrad wrote such files.
  const groups = options['parameter-groups'];
  const hasAdam = saved.has(adam.savedNames.momentum);
  const isMixed = hasAdam && [options, ...groups].some(({ optimizer }) => optimizer === 'adam');
  // A file from before Marian stored the corrections has moments that no longer need them.
  const usual = [...(saved.get(ADAM_CORRECTIONS)?.data ?? [1, 1])];
  const ofGroups = [...(saved.get(GROUP_CORRECTIONS)?.data ?? [])];
  const states: TensorStates = new Map();
  for (const slot of layout.slots) {
    const place = groupOf(slot.name, groups);
    // Only its squares tell of a fixed embedding or a frozen layer that it has had no gradient.
    if (groups[place]?.frozen || !savedRange(saved, ['squares'], slot)?.squares.some(Boolean))
      continue;
    const ofFile = hasAdam ? 'adam' : 'adagrad';
    const own = place < 0 ? [] : ofGroups.slice(2 * place, 2 * place + 2);
    states.set(slot.name, {
      rule: isMixed ? (groups[place]?.optimizer ?? options.optimizer) : ofFile,
      corrections: own.length > 0 ? own : usual,
    });
  }
  return states;
}
