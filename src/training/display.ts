import { scientific, withCommas } from '../common/numbers.js';
import { choice, count, duration, flag, type Values } from '../config/option.js';
import { COST_TYPES, costAs } from '../validation/cost.js';
import type { Cost } from './jobs.js';
import type { Progress } from './progress.js';

export const displayOptions = {
  'disp-freq': duration('1000u', 'How often to log the cost'),
  'disp-first': count(0, 'Also log each of this many first updates'),
  'cost-type': choice(COST_TYPES, 'ce-sum', 'How the log shows the cost. Training is the same'),
  'disp-label-counts': flag(true, 'With ce-sum, show the cost per word and the counts of words'),
  'lr-report': flag(false, 'Log the learning rate'),
  'gradient-norm-average-window': count(100, 'Updates that the logged gNorm averages', { min: 1 }),
};

/** What came of one update. */
export interface Outcome {
  cost: Cost;
  gradientNorm: number;
  /** Of each of its gradients. */
  staleness: number[];
  /** Whether it was thrown away because it was not finite. */
  skipped: boolean;
}

/** Where training stood when an update was handed out. */
export interface Position {
  epoch: number;
  update: number;
  /** Sentences of this epoch so far. */
  sentences: number;
  labelsTotal: number;
  /** The size of this update. */
  batchSentences: number;
  batchLabels: number;
  nextRate: number;
}

/** Sums up the updates since the last log line, and words the next one as Marian does. */
export class Display {
  private since = performance.now();
  /** Unlike the sums in `progress`, these cover only the time that this process has measured. */
  private timed = { words: 0, pushes: 0, staleness: 0, worstStaleness: 0 };

  constructor(
    private readonly options: Values<typeof displayOptions>,
    private readonly progress: Progress,
  ) {}

  startClock(): void {
    this.since = performance.now();
    this.timed = { words: 0, pushes: 0, staleness: 0, worstStaleness: 0 };
  }

  get isEmpty(): boolean {
    return this.progress['disp-updates'] === 0;
  }

  add(position: Position, { cost, gradientNorm, staleness }: Outcome): void {
    const { progress, timed } = this;
    progress['cost-sum'] += cost.sum;
    progress['cost-count'] += cost.count;
    progress['disp-updates']++;
    progress['disp-samples'] += position.batchSentences;
    progress['disp-words'] += position.batchLabels;
    const window = Math.min(this.options['gradient-norm-average-window'], position.update);
    const [share, norm] = [2 / (window + 1), gradientNorm / cost.labels];
    for (const [name, value] of [
      ['gradient-norm', norm],
      ['log-gradient-norm', Math.log(norm)],
    ] as const) {
      if (norm === 0) break;
      const deviation = value - progress[`${name}-avg`];
      progress[`${name}-avg`] += share * deviation;
      progress[`${name}-var`] = (1 - share) * (progress[`${name}-var`] + share * deviation ** 2);
    }

    timed.words += position.batchLabels;
    timed.pushes += staleness.length;
    for (const updates of staleness) timed.staleness += updates;
    timed.worstStaleness = Math.max(timed.worstStaleness, ...staleness);
  }

  /** The log line. The sums then start again. */
  takeLine(position: Position): string {
    const { progress, timed } = this;
    const seconds = (performance.now() - this.since) / 1000;
    const fields = [
      `Ep. ${position.epoch}`,
      `Up. ${position.update}`,
      `Sen. ${withCommas(position.sentences)}`,
      `Cost ${this.formatCost(position)}`,
      `Time ${seconds.toFixed(2)}s`,
      `${(timed.words / seconds).toFixed(2)} words/s`,
      `gNorm ${progress['gradient-norm-avg'].toFixed(4)}`,
      ...(this.options['lr-report'] ? [`L.r. ${scientific(position.nextRate, 4)}`] : []),
      `Stale ${(timed.staleness / (timed.pushes || 1)).toFixed(2)} (max ${timed.worstStaleness})`,
    ];
    progress['cost-sum'] = progress['cost-count'] = 0;
    progress['disp-updates'] = progress['disp-samples'] = progress['disp-words'] = 0;
    this.startClock();
    return fields.join(' : ');
  }

  private formatCost({ batchLabels, labelsTotal }: Position): string {
    const { 'cost-sum': sum, 'cost-count': labels, 'disp-samples': sentences } = this.progress;
    const type = this.options['cost-type'];
    if (type !== 'ce-sum') return costAs(type, { sum, labels, sentences }).toFixed(8);
    if (!this.options['disp-label-counts']) return (sum / this.progress['disp-updates']).toFixed(8);
    const counts = `${withCommas(labels)} @ ${withCommas(batchLabels)}`;
    return `${(sum / labels).toFixed(8)} * ${counts} after ${withCommas(labelsTotal)}`;
  }
}
