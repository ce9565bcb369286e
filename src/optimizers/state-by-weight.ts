// Between the flat arrays that an Optimizer loads and saves, and the state of each weight, as tfjs keeps it.
import type { NamedArrays } from '../io/npz.js';
import type { OptimizerState } from '../models/custom/optimizer-state.js';
import type { Layout } from '../models/layout.js';
import { type RuleName, RULES } from './rules/registry.js';
import {
  savedRange,
  statesArray,
  storedStates,
  TENSOR_STATES,
  type TensorStates,
} from './saved-state.js';

/** What `Optimizer.load` takes. */
export function toSavedArrays({ weights }: OptimizerState, layout: Layout): NamedArrays {
  const saved: NamedArrays = new Map();
  const states: TensorStates = new Map();
  /** Rules that use one key share its array. */
  const rows: Record<string, Float32Array> = {};
  for (const { name, begin } of layout.slots) {
    const state = weights.get(name);
    if (!state) continue;
    const rule = state.rule as RuleName;
    states.set(name, { rule, corrections: state.corrections });
    for (const [key, savedName] of Object.entries(RULES[rule].savedNames)) {
      rows[key] ??= new Float32Array(layout.size);
      rows[key].set(state.arrays[key], begin);
      saved.set(savedName, { shape: [1, layout.size], data: rows[key] });
    }
  }
  return saved.set(TENSOR_STATES, statesArray(states));
}

/** Views of what `Optimizer.savedArrays` gives. Those do not count the steps, so the caller must. */
export function fromSavedArrays(
  saved: NamedArrays,
  layout: Layout,
  iterations: number,
): OptimizerState {
  const states = storedStates(saved);
  const weights: OptimizerState['weights'] = new Map();
  for (const slot of layout.slots) {
    const state = states?.get(slot.name);
    const arrays = state && savedRange(saved, Object.keys(RULES[state.rule].savedNames), slot);
    if (arrays) weights.set(slot.name, { ...state, arrays });
  }
  return { iterations, weights };
}
