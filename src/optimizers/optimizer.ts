import { alignedFloats } from '../backends/native/addon.js';
import { deriveSeed } from '../common/random.js';
import { mapValues } from '../common/records.js';
import type { Range } from '../common/ranges.js';
import type { NamedArrays } from '../io/npz.js';
import type { Layout, Slot } from '../models/layout.js';
import { type ConfiguredRule, configureRule } from './configure.js';
import type { OptimizerOptions } from './options.js';
import { groupOf } from './parameter-groups.js';
import { type Grid, gridOf, quantizeRange } from './quantize.js';
import { RULE_NAMES, type RuleName } from './rules/registry.js';
import {
  AVERAGE,
  QUANTIZED,
  savedRange,
  savedStates,
  statesArray,
  TENSOR_STATES,
} from './saved-state.js';
import type { Packing, StateArrays, StepSettings } from './update-rule.js';

/** The step of a range of the flat arrays. */
export interface RangeStep extends Range, StepSettings {
  rule: RuleName;
  /** If the range is one tensor that is rounded. */
  grid?: Grid;
}

/** A range whose state starts afresh: from these values, or else from zeros. */
export type RangeReset = Range & Pick<ConfiguredRule, 'initialValues'>;

/** What the optimizer's threads do for one update. */
export interface OptimizerStep {
  update: number;
  /** With none, the update is skipped: its gradient is thrown away. */
  settings?: RangeStep[];
  /** If the optimizer first forgets past gradients. The average of the weights stays. */
  resets?: RangeReset[];
}

/** A tensor's range of the flat arrays, with its padding. */
interface TensorRange extends Range {
  slot: Slot;
  rule: ConfiguredRule;
  /** Whether it gets gradients. Any other tensor keeps no state, so that it starts afresh when it does. */
  isTrained: boolean;
  corrections: number[];
  grid?: Grid;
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

function ruleFor(slot: Slot, rule: ConfiguredRule): ConfiguredRule {
  const isSuited = !slot.frozen && !slot.isState && rule.only?.suits(slot);
  return rule.fallback && !isSuited ? rule.fallback : rule;
}

function mustStayWhole({ slot, rule, isTrained, grid }: TensorRange): boolean {
  return Boolean(rule.needsWholeTensors || grid || (isTrained && slot.constraint));
}

/** Neighbours that can are one call of the kernel. */
function canShareStep(a: TensorRange, b: TensorRange): boolean {
  return (
    a.rule === b.rule &&
    a.slot.isState === b.slot.isState &&
    a.isTrained === b.isTrained &&
    a.corrections.every((value, i) => value === b.corrections[i]) &&
    ![a, b].some(mustStayWhole)
  );
}

/** Each tensor's update rule, with the state. It decides each step; threads then apply that to the shards. */
export class Optimizer {
  /** The rules' state, `average` and `quantized`, in shared memory. Only the optimizer threads write to them while training runs. */
  readonly arrays: StateArrays = {};
  /** The tensors that no shard may end inside. */
  readonly wholeTensors: Range[];
  /** If one array holds all of the state, which a save must then unpack. */
  readonly packing?: Packing;
  /** The rule of the tensors that are in no parameter group, and then each group's. */
  private readonly rules: ConfiguredRule[];
  private readonly tensors: TensorRange[];
  private readonly savedNames: Record<string, string> = {};

  constructor(
    private readonly options: OptimizerOptions & { 'learn-rate': number },
    private readonly layout: Layout,
  ) {
    const { slots, size } = layout;
    const groups = options['parameter-groups'];
    const ofGroups = [undefined, ...groups].map((group) => configureRule(options, group));
    this.rules = ofGroups.flatMap((rule) => (rule.fallback ? [rule.fallback, rule] : rule));
    this.tensors = slots.map((slot, i) => ({
      slot,
      begin: slot.begin,
      end: slots[i + 1]?.begin ?? size,
      rule: ruleFor(slot, ofGroups[groupOf(slot.name, groups) + 1]),
      isTrained: !slot.frozen && !slot.isState,
      corrections: [0, 0],
      grid: gridOf(slot, options),
    }));
    this.wholeTensors = this.tensors.filter(mustStayWhole);
    this.packing = this.rules.find(({ packing }) => packing)?.packing;
    const placeOf = ({ name }: ConfiguredRule): number => RULE_NAMES.indexOf(name);
    for (const rule of this.rules.toSorted((a, b) => placeOf(a) - placeOf(b))) {
      for (const [key, savedName] of Object.entries(rule.savedNames)) {
        if (this.packing && !rule.packing) throw new Error(this.packing.refusal(rule.name));
        this.savedNames[key] ??= savedName;
      }
    }
    const keys = this.packing ? [this.packing.key] : Object.keys(this.savedNames);
    if (options['exponential-smoothing'] > 0) {
      this.savedNames.average = AVERAGE;
      keys.push('average');
    }
    if (options['quantize-bits'] > 0) keys.push('quantized');
    for (const key of keys) this.arrays[key] = alignedFloats(size, SharedArrayBuffer);
  }

  /** What needs the shards to be in the host's memory, if anything does. */
  get hostOnlyReason(): string | undefined {
    if (this.arrays.quantized) return 'The weights are rounded by quantize-bits';
    const constrained = this.layout.slots.find(({ constraint, frozen }) => constraint && !frozen);
    if (constrained) return `${constrained.name} has a constraint`;
    const unfused = this.tensors.find(({ rule }) => !rule.fused);
    return unfused && `${unfused.slot.name} has the optimizer ${unfused.rule.name}`;
  }

  /** How many of the trained tensors have this rule. */
  countOf(name: RuleName): number {
    return this.tensors.filter(({ isTrained, rule }) => isTrained && rule.name === name).length;
  }

  /** Before the first step: makes the snapshot of `weights`, and with quantize-bits the rounded model. */
  start(weights: Float32Array, snapshot: Float32Array): void {
    snapshot.set(weights);
    if (!this.arrays.quantized) return;
    const arrays = { ...this.arrays, weights, snapshot };
    for (const { begin, end, grid } of this.tensors)
      quantizeRange(
        mapValues(arrays, (array) => array.subarray(begin, end)),
        grid,
      );
  }

  /** The next step, in ranges that cover the layout. The caller must apply it. */
  nextStep(facts: UpdateFacts, lookahead: number): RangeStep[] {
    const { options } = this;
    for (const tensor of this.tensors) {
      const { rule, isTrained, corrections } = tensor;
      if (isTrained && rule.advance)
        tensor.corrections = rule.advance(corrections, rule.hyperparameters);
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
      const { slot, begin, end, rule, corrections, grid } = tensor;
      if (i > 0 && canShareStep(this.tensors[i - 1], tensor)) {
        steps[steps.length - 1].end = end;
        continue;
      }
      steps.push({
        ...rule.hyperparameters,
        ...common,
        begin,
        end,
        rule: rule.name,
        rate: facts.rate * rule.rateShare,
        corrections,
        ...(slot.isState && !slot.frozen && ofState),
        ...(mustStayWhole(tensor) && { tensor: slot }),
        ...(grid && { grid }),
      });
    }
    return steps;
  }

  /** Starts the corrections again. The caller must do the same to the state of these ranges. */
  reset(): RangeReset[] {
    for (const tensor of this.tensors) tensor.corrections = [0, 0];
    return this.tensors.map(({ begin, end, rule }) => ({
      begin,
      end,
      initialValues: rule.initialValues,
    }));
  }

  /** The state as Marian's optimizer file holds it. Unless they are packed, the arrays are the optimizer's own. */
  savedArrays(): NamedArrays {
    const arrays = { ...this.arrays, ...this.packing?.unpack(this.arrays[this.packing.key]) };
    const saved: NamedArrays = new Map();
    for (const [key, name] of Object.entries(this.savedNames))
      saved.set(name, { shape: [1, arrays[key].length], data: arrays[key] });
    if (arrays.quantized)
      saved.set(QUANTIZED, { shape: [1, arrays.quantized.length], data: arrays.quantized });
    for (const { savedCorrections: name } of this.rules)
      if (name) saved.set(name, { shape: [1, 2], data: this.usualCorrections(name) });
    if (Object.keys(this.savedNames).some((key) => key !== 'average')) {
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
    const { arrays } = this;
    arrays.average?.set(saved.get(AVERAGE)?.data.subarray(0, this.layout.size) ?? smoothedWeights);
    const states = savedStates(saved, this.layout, this.options);
    const found = new Set(saved.keys());
    for (const tensor of this.tensors.filter(({ isTrained }) => isTrained)) {
      const { slot, begin, end, rule } = tensor;
      const state = states.get(slot.name);
      const keys = Object.keys(rule.savedNames);
      const old = savedRange(saved, keys, tensor);
      if (state?.rule !== rule.name || !old) {
        for (const [key, value] of Object.entries(rule.initialValues ?? {}))
          arrays[key].fill(value, begin, end);
        continue;
      }
      if (rule.advance) tensor.corrections = state.corrections;
      if (rule.packing) rule.packing.pack(old, arrays[rule.packing.key].subarray(begin, end));
      else for (const key of keys) arrays[key].set(old[key], begin);
      for (const key of keys) found.add(this.savedNames[key]);
    }
    return Object.values(this.savedNames).filter((name) => !found.has(name));
  }

  /** Marian has one pair for all tensors: that of the longest trained, outside any group if there is one. */
  private usualCorrections(name: string): Float64Array {
    const all = this.tensors.filter(
      ({ isTrained, rule }) => isTrained && rule.savedCorrections === name,
    );
    const usual = all.filter(({ rule }) => rule === this.rules[0]);
    const pairs = (usual.length > 0 ? usual : all).map(({ corrections }) => corrections);
    return Float64Array.from(
      pairs.reduce((most, each) => (each[1] > most[1] ? each : most), [0, 0]),
    );
  }
}
