import { significant } from '../common/numbers.js';
import type { ValidationOptions } from './options.js';
import { isCost } from './validators.js';

/** Each metric's best value, and the validations since it. */
export type BestValues = Record<string, { 'last-best': number; stalled: number }>;

const LARGEST_FLOAT = 3.4028234e38;

/** Keeps the best value of each metric, and tells how long training has gone without a new one. */
export class Bests {
  constructor(
    private readonly values: BestValues,
    private readonly metrics: string[],
    private readonly options: ValidationOptions,
    private readonly lowerIsBetter: (metric: string) => boolean | undefined = isCost,
  ) {
    for (const metric of metrics) {
      if (options['valid-reset-all'] || !this.hasBest(metric)) this.reset(metric);
      if (options['valid-reset-stalled']) values[metric].stalled = 0;
    }
  }

  hasBest(metric: string): boolean {
    // Marian writes the largest float with fewer digits.
    return Math.abs(this.values[metric]?.['last-best']) < 0.99 * LARGEST_FLOAT;
  }

  reset(metric: string): void {
    const worst = this.lowerIsBetter(metric) ? LARGEST_FLOAT : -LARGEST_FLOAT;
    this.values[metric] = { 'last-best': worst, stalled: 0 };
  }

  /** Takes a new value, and returns how the log words it. */
  record(metric: string, value: number): { isBest: boolean; verdict: string } {
    const best = this.values[metric];
    // With no script, `translation` measures nothing, so it cannot stall.
    if (metric === 'translation' && !this.options['valid-script-path'])
      return { isBest: false, verdict: 'new best' };
    const epsilons = this.options['early-stopping-epsilon'];
    const epsilon = epsilons[this.metrics.indexOf(metric)] ?? epsilons.at(-1) ?? 0;
    const gain = (this.lowerIsBetter(metric) ? -1 : 1) * (value - best['last-best']);
    if (gain > 0) best['last-best'] = value;
    best.stalled = gain > 0 && gain >= epsilon ? 0 : best.stalled + 1;
    const stall = `stalled ${best.stalled} times (last best: ${significant(best['last-best'])})`;
    return { isBest: gain > 0, verdict: best.stalled > 0 ? stall : 'new best' };
  }

  /** The count of stalls that `early-stopping-on` goes by. */
  get stalled(): number {
    const counts = this.metrics.map((metric) => this.values[metric].stalled);
    if (counts.length === 0) return 0;
    return { first: counts[0], any: Math.max(...counts), all: Math.min(...counts) }[
      this.options['early-stopping-on']
    ];
  }
}
