import { alignedFloats } from '../backends/native/addon.js';
import { deriveSeed } from '../common/random.js';
import type { Range } from '../common/ranges.js';
import type { NamedArrays } from '../io/npz.js';
import type { Layout, Slot } from '../models/layout.js';
import type { ShardArrays, StepSettings } from './kernels.js';
import type { OptimizerOptions } from './options.js';
import { meanOf, pack, squaresOf, wordsOf } from './packed-moments.js';
import { groupOf } from './parameter-groups.js';
import { type Rule, ruleOf } from './rules.js';
import {
  ADAGRAD_SQUARES,
  ADAM_SQUARES,
  AVERAGE,
  CORRECTIONS,
  MEANS,
  savedSquares,
  savedStates,
  statesArray,
  TENSOR_STATES,
} from './saved-state.js';

export type OptimizerArrays<A = Float32Array> = Pick<
  ShardArrays<A>,
  'momentum' | 'squares' | 'average'
>;

/** The step of a range of the flat arrays. */
export interface RangeStep extends Range, StepSettings {
  /** If the range is one tensor, whose constraint must follow the step. */
  constrained?: Slot;
}

/** A range whose moments start afresh, and the value that its squares start from. */
export interface RangeReset extends Range {
  squares: number;
}

/** A tensor's range of the flat arrays, with its padding. */
interface TensorRange extends Range {
  slot: Slot;
  rule: Rule;
  /** Whether it gets gradients. Any other tensor keeps no state, so that it starts afresh when it does. */
  isTrained: boolean;
  /** Adam's two bias corrections. */
  corrections: number[];
}

/** What is known of an update once its gradient is complete. */
export interface UpdateFacts {
  rate: number;
  updatesBefore: number;
  gradientNorm: number;
  labels: number;
  /** The mean of its gradients'. */
  staleness?: number;
}

function hasMoments({ isTrained, rule }: TensorRange): boolean {
  return isTrained && rule.name === 'adam';
}

/** Neighbours that do are one call of the kernel. */
function canShareStep(a: TensorRange, b: TensorRange): boolean {
  return (
    a.rule === b.rule &&
    a.slot.isState === b.slot.isState &&
    a.isTrained === b.isTrained &&
    a.corrections.every((value, i) => value === b.corrections[i]) &&
    !a.slot.constraint &&
    !b.slot.constraint
  );
}

/** An update rule with its state. It decides each step; threads then apply that to the shards. */
export class Optimizer {
  /** In shared memory. Only the optimizer threads write to them while training runs. */
  readonly arrays: OptimizerArrays = {};
  private readonly names: Partial<Record<keyof OptimizerArrays, string>>;
  /** The rule of the tensors that are in no parameter group. */
  private readonly usualRule: Rule;
  private readonly tensors: TensorRange[];
  /** Whether `momentum` holds both of Adam's moments. A checkpoint has them apart, in float32. */
  private readonly isPacked: boolean;

  constructor(
    private readonly options: OptimizerOptions & { 'learn-rate': number },
    private readonly layout: Layout,
  ) {
    const { slots, size } = layout;
    const groups = options['parameter-groups'];
    const rules = [undefined, ...groups].map((group) => ruleOf(options, group));
    this.usualRule = rules[0];
    this.tensors = slots.map((slot, i) => ({
      slot,
      begin: slot.begin,
      end: slots[i + 1]?.begin ?? size,
      rule: rules[groupOf(slot.name, groups) + 1],
      isTrained: !slot.frozen && !slot.isState,
      corrections: [0, 0],
    }));
    const hasAdam = rules.some(({ name }) => name === 'adam');
    const hasAdagrad = rules.some(({ name }) => name === 'adagrad');
    this.names = {
      ...(hasAdam
        ? { momentum: MEANS, squares: ADAM_SQUARES }
        : hasAdagrad && { squares: ADAGRAD_SQUARES }),
      ...(options['exponential-smoothing'] > 0 && { average: AVERAGE }),
    };
    this.isPacked = hasAdam && options['adam-moments'] === 'bfloat16';
    if (this.isPacked && hasAdagrad)
      throw new Error('"adam-moments" cannot be bfloat16 while some tensors have adagrad');
    for (const key of Object.keys(this.names) as (keyof OptimizerArrays)[]) {
      if (!this.isPacked || key !== 'squares')
        this.arrays[key] = alignedFloats(size, SharedArrayBuffer);
    }
  }

  /** The next step, in ranges that cover the layout. The caller must apply it. */
  nextStep(facts: UpdateFacts, lookahead: number): RangeStep[] {
    const { options } = this;
    for (const tensor of this.tensors.filter(hasMoments)) {
      const { beta1, beta2 } = tensor.rule;
      tensor.corrections = [beta1, beta2].map(
        (beta, i) => beta * tensor.corrections[i] + (1 - beta),
      );
    }
    const normalizer = options['normalize-gradient'] ? 1 / facts.labels : 1;
    const limit = options['clip-norm'] || Infinity;
    const common = {
      gradientScale: normalizer * Math.min(1, limit / (facts.gradientNorm * normalizer)),
      // Early on the average follows quickly, so that it forgets the initial weights.
      smoothing: Math.max(options['exponential-smoothing'], 9 / (facts.updatesBefore + 10)),
      lookahead,
      seed: deriveSeed(facts.updatesBefore, 'moments'),
    };
    // In the place of a gradient, state has its changes, times the labels of each. It moves by their mean,
    // or by less if they are late: they are changes to older values, and would overshoot more and more.
    const ofState = {
      rule: 'sgd',
      rate: -1,
      gradientScale: 1 / facts.labels / (1 + (facts.staleness ?? 0)),
      lookahead: 0,
    } as const;

    const steps: RangeStep[] = [];
    for (const [i, tensor] of this.tensors.entries()) {
      const { slot, begin, end, rule } = tensor;
      if (i > 0 && canShareStep(this.tensors[i - 1], tensor)) {
        steps.at(-1)!.end = end;
        continue;
      }
      const isCorrected = rule.correctsBias && hasMoments(tensor);
      steps.push({
        ...common,
        begin,
        end,
        rule: rule.name === 'adam' && this.isPacked ? 'packedAdam' : rule.name,
        rate: facts.rate * rule.rateShare,
        beta1: rule.beta1,
        beta2: rule.beta2,
        epsilon: rule.epsilon,
        weightDecay: rule.weightDecay,
        correction1: isCorrected ? tensor.corrections[0] : 1,
        correction2: isCorrected ? tensor.corrections[1] : 1,
        ...(slot.isState && !slot.frozen && ofState),
        ...(slot.constraint && tensor.isTrained && { constrained: slot }),
      });
    }
    return steps;
  }

  /** Starts the bias corrections again. The caller must do the same to the moments of these ranges. */
  reset(): RangeReset[] {
    for (const tensor of this.tensors) tensor.corrections = [0, 0];
    return this.tensors.map(({ begin, end, rule }) => ({
      begin,
      end,
      squares: rule.initialSquares,
    }));
  }

  /** The state as Marian's optimizer file holds it. Unless they are packed, the arrays are the optimizer's own. */
  savedArrays(): NamedArrays {
    const saved: NamedArrays = new Map();
    for (const [name, array] of this.namedArrays()) {
      saved.set(name, { shape: [1, array.length], data: array });
    }
    if (this.names.momentum)
      saved.set(CORRECTIONS, { shape: [1, 2], data: Float64Array.from(this.usualCorrections()) });
    if (this.names.squares) {
      const states = this.tensors
        .filter(({ isTrained }) => isTrained)
        .map(
          ({ slot, rule, corrections }) => [slot.name, { rule: rule.name, corrections }] as const,
        );
      saved.set(TENSOR_STATES, statesArray(new Map(states)));
    }
    return saved;
  }

  /**
   * Of a new optimizer: takes over the state of each tensor that `saved` has by the same rule, and
   * returns the names of the arrays that it lacks.
   */
  load(saved: NamedArrays, smoothedWeights: Float32Array): string[] {
    const { momentum, squares, average } = this.arrays;
    average?.set(saved.get(AVERAGE)?.data.subarray(0, average.length) ?? smoothedWeights);
    const states = savedStates(saved, this.layout, this.options);
    const oldMeans = saved.get(MEANS)?.data;
    const oldSquares = savedSquares(saved);
    const found = new Set(saved.keys());
    for (const tensor of this.tensors) {
      const { slot, begin, end, rule, isTrained } = tensor;
      if (!isTrained || rule.name === 'sgd') continue;
      const state = states.get(slot.name);
      if (state?.rule !== rule.name || !oldSquares) {
        squares?.fill(rule.initialSquares, begin, end);
        continue;
      }
      found.add(this.names.squares!);
      squares?.set(oldSquares.subarray(begin, end), begin);
      if (rule.name !== 'adam') continue;
      tensor.corrections = state.corrections;
      if (this.isPacked) {
        const words = wordsOf(momentum!);
        for (let i = begin; i < end; i++) words[i] = pack(oldMeans![i], oldSquares[i]);
      } else momentum!.set(oldMeans!.subarray(begin, end), begin);
    }
    return Object.values(this.names).filter((name) => !found.has(name));
  }

  /** Marian has one pair for all tensors: that of the longest trained, outside any group if there is one. */
  private usualCorrections(): number[] {
    const all = this.tensors.filter(hasMoments);
    const usual = all.filter(({ rule }) => rule === this.usualRule);
    return (usual.length > 0 ? usual : all)
      .map(({ corrections }) => corrections)
      .reduce((most, each) => (each[1] > most[1] ? each : most), [0, 0]);
  }

  private namedArrays(): [string, Float32Array][] {
    const arrays = { ...this.arrays };
    if (this.isPacked) {
      const words = wordsOf(arrays.momentum!);
      const unpacked = (half: (word: number) => number): Float32Array =>
        new Float32Array(words.length).map((_, i) => half(words[i]));
      Object.assign(arrays, { momentum: unpacked(meanOf), squares: unpacked(squaresOf) });
    }
    return Object.entries(this.names).map(([key, name]) => [
      name,
      arrays[key as keyof OptimizerArrays]!,
    ]);
  }
}
