// What the optimizer file says of each tensor: whose state its range holds, and how far that has come.
import type { NamedArrays, NpyArray } from '../io/npz.js';
import type { Layout } from '../models/layout.js';
import type { OptimizerOptions } from './options.js';
import { groupOf } from './parameter-groups.js';
import type { Rule } from './rules.js';

/** Marian's names for the arrays. */
export const MEANS = 'adam_mt';
export const ADAM_SQUARES = 'adam_vt';
export const ADAGRAD_SQUARES = 'adagrad_gt';
export const AVERAGE = 'exp_smoothing';
export const CORRECTIONS = 'adam_denoms';
/** Ours. Marian looks its arrays up by name, so it passes over this one. */
export const TENSOR_STATES = 'special:tensors.json';
/** Of format 1: the corrections of each parameter group, by its place in the list. */
const GROUP_CORRECTIONS = 'group_denoms';

export interface TensorState {
  /** The rule that wrote the tensor's range of the optimizer's arrays. */
  rule: Rule['name'];
  /** Adam's: the weight that all gradients so far have in each moment. That holds even if the betas change. */
  corrections: number[];
}

/** By name. A tensor that is not trained has none. */
export type TensorStates = Map<string, TensorState>;

export type RuleOptions = Pick<OptimizerOptions, 'optimizer' | 'parameter-groups'>;

export function statesArray(states: TensorStates): NpyArray {
  const data = Int8Array.from(Buffer.from(JSON.stringify([...states])));
  return { shape: [data.length], data };
}

/** One array holds the squares of both rules. It has Adam's name if any tensor had Adam. */
export function savedSquares(saved: NamedArrays): NpyArray['data'] | undefined {
  return (saved.get(ADAM_SQUARES) ?? saved.get(ADAGRAD_SQUARES))?.data;
}

/** `layout` and `options` are those that the file was saved with. Marian's files and format 1 need them. */
export function savedStates(
  saved: NamedArrays,
  layout: Layout,
  options: RuleOptions,
): TensorStates {
  const stored = saved.get(TENSOR_STATES);
  if (stored) return new Map(JSON.parse(new TextDecoder().decode(stored.data)));

  const groups = options['parameter-groups'];
  const squares = savedSquares(saved);
  const hasAdam = saved.has(MEANS);
  const isMixed = hasAdam && [options, ...groups].some(({ optimizer }) => optimizer === 'adam');
  // A file from before Marian stored the corrections has moments that no longer need them.
  const usual = [...(saved.get(CORRECTIONS)?.data ?? [1, 1])];
  const ofGroups = [...(saved.get(GROUP_CORRECTIONS)?.data ?? [])];
  const states: TensorStates = new Map();
  for (const { name, begin, end } of layout.slots) {
    const place = groupOf(name, groups);
    // Only its squares tell of a fixed embedding or a frozen layer that it has had no gradient.
    if (groups[place]?.frozen || !squares?.subarray(begin, end).some(Boolean)) continue;
    const ofFile = hasAdam ? 'adam' : 'adagrad';
    const own = place < 0 ? [] : ofGroups.slice(2 * place, 2 * place + 2);
    states.set(name, {
      rule: isMixed ? (groups[place]?.optimizer ?? options.optimizer) : ofFile,
      corrections: own.length > 0 ? own : usual,
    });
  }
  return states;
}
