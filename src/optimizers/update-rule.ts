// What each file of rules/ provides. A rule holds no state: the arrays and scalars are handed to it.
import type { Floats, Kernels, StepArguments } from '../backends/native/kernels.js';
import type { Slot } from '../models/layout.js';

/** Arrays with a value for each weight, by key. Rules that use one key share its array, each in its own ranges. */
export type StateArrays<A = Float32Array> = Record<string, A>;

/** The same range of each array. */
export type ShardArrays<A = Float32Array> = StateArrays<A> & {
  weights: A;
  /** Left as zeros. */
  gradient: A;
  /** The smoothed weights. */
  average?: A;
  /** Receives the weights, moved on by `lookahead` times the step just taken. */
  snapshot: A;
};

/** What a step has under any rule. The rule's hyperparameters lie beside these. */
export interface StepSettings {
  /** Normalisation and clipping, as one factor. */
  gradientScale: number;
  rate: number;
  /** The share of its distance to the weights that the average moves. */
  smoothing: number;
  lookahead: number;
  /** Of any random rounding. */
  seed: number;
  /** The scalars of the range's tensors, after `advance`. */
  corrections: number[];
  /** If the range is one tensor that must be stepped whole, with its padding. */
  tensor?: Slot;
}

/** A way to hold all of a rule's state in one of its arrays. Checkpoints have the state unpacked. */
export interface Packing {
  key: string;
  pack(state: StateArrays, packed: Float32Array): void;
  unpack(packed: Float32Array): StateArrays;
  /** Why it cannot be used beside another rule that has state. */
  refusal(otherRule: string): string;
}

export interface Configuration<Hyperparameters = object> {
  /** Plain data, since every step takes them to other threads. */
  hyperparameters: Hyperparameters;
  /** By key, for the state that does not start from zero. */
  initialValues?: Record<string, number>;
  packing?: Packing;
}

export interface UpdateRule<Given = object, Hyperparameters = object> {
  /** Names for the values of `optimizer-params`, in order. */
  params: string[];
  /** Settings of a parameter group that are refused under any rule that does not list them. */
  groupSettings?: string[];
  /** The keys of its state arrays, and their names in the optimizer file. */
  savedNames: Record<string, string>;
  /** The name under which Marian reads one pair of corrections for all tensors. */
  savedCorrections?: string;
  /** Whether a step needs all of a tensor at once. No shard then ends inside one. */
  needsWholeTensors?: boolean;
  /** Whether the rate enters its state. `plain` then multiplies by the rate itself. */
  appliesRate?: boolean;
  /** If it is not for every tensor: which it is for, and the rule that the others get. */
  only?: { suits(tensor: Slot): boolean; otherwise: 'adam' };
  /** `given` has the options, the named `optimizer-params`, and over both the group's settings. */
  configure(given: Given): Configuration<Hyperparameters>;
  /** A tensor's two scalars after one more step. They start as zeros, and checkpoints keep them. */
  advance?(corrections: number[], hyperparameters: Hyperparameters): number[];
  /** The definition: a function that updates element i's state, and returns what the rate multiplies. */
  plain(
    arrays: ShardArrays,
    step: StepSettings & Hyperparameters,
  ): (gradient: number, i: number) => number;
  /** The whole step by a compiled kernel. Shards on a GPU need one. */
  fused?(
    addon: Kernels,
    common: StepArguments,
    state: StateArrays<Floats>,
    step: StepSettings & Hyperparameters,
  ): void;
}

/** At least twice the smallest normal float32: with less, a zero gradient would be divided by zero. */
export function usableEpsilon(epsilon = 1e-8): number {
  return Math.max(epsilon, 2 ** -125);
}

/** The default of the rules that follow tfjs. */
export const TFJS_EPSILON = 1e-7;

/** For values of `optimizer-params` that say how much of its past a running sum keeps. */
export function requireShares(params: Record<string, number>): void {
  for (const [name, value] of Object.entries(params)) {
    if (value >= 1)
      throw new Error(`${name} in "optimizer-params" must be less than 1, but is ${value}`);
  }
}
