import type { Logger } from 'pino';
import { scientific, withCommas } from '../../common/numbers.js';
import type { Values } from '../../config/option.js';
import { costAs } from '../../models/cost.js';
import type { Cost } from '../../replicas/replica.js';
import type { displayOptions } from '../options/schedule.js';
import type { Progress } from './progress.js';

/** What came of one update. */
export interface UpdateResult {
  cost: Cost;
  gradientNorm: number;
  /** Of each of its gradients. */
  staleness: number[];
  /** Whether it was thrown away because it was not finite. */
  skipped: boolean;
}

/** Where training stood when an update was handed out. */
export interface UpdateCounts {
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
export class CostLog {
  private since = performance.now();
  /** Unlike the sums in `progress`, these cover only the time that this process has measured. */
  private timed = { words: 0, pushes: 0, staleness: 0, worstStaleness: 0 };

  constructor(
    private readonly options: Values<typeof displayOptions>,
    private readonly progress: Progress,
    private readonly logger: Logger,
  ) {}

  startClock(): void {
    this.since = performance.now();
    this.timed = { words: 0, pushes: 0, staleness: 0, worstStaleness: 0 };
  }

  add(counts: UpdateCounts, { cost, gradientNorm, staleness }: UpdateResult): void {
    const { progress, timed } = this;
    progress['cost-sum'] += cost.sum;
    progress['cost-count'] += cost.count;
    progress['disp-updates']++;
    progress['disp-samples'] += counts.batchSentences;
    progress['disp-words'] += counts.batchLabels;
    const window = Math.min(this.options['gradient-norm-average-window'], counts.update);
    const norm = gradientNorm / cost.labels;
    const share = 2 / (window + 1);
    function addToStatistics(name: 'gradient-norm' | 'log-gradient-norm', value: number): void {
      const deviation = value - progress[`${name}-avg`];
      progress[`${name}-avg`] += share * deviation;
      progress[`${name}-var`] = (1 - share) * (progress[`${name}-var`] + share * deviation ** 2);
    }
    if (norm !== 0) {
      addToStatistics('gradient-norm', norm);
      addToStatistics('log-gradient-norm', Math.log(norm));
    }

    timed.words += counts.batchLabels;
    timed.pushes += staleness.length;
    for (const updates of staleness) timed.staleness += updates;
    timed.worstStaleness = Math.max(timed.worstStaleness, ...staleness);
  }

  /** Logs a line, unless no update was added since the last. The sums then start again. */
  writeLine(counts: UpdateCounts): void {
    const { progress, timed } = this;
    if (progress['disp-updates'] === 0) return;
    const seconds = (performance.now() - this.since) / 1000;
    // A JSON log has these beside the message.
    const fields = {
      epoch: counts.epoch,
      update: counts.update,
      sentences: counts.sentences,
      cost: this.cost(),
      labelsTotal: counts.labelsTotal,
      seconds,
      wordsPerSecond: timed.words / seconds,
      gradientNorm: progress['gradient-norm-avg'],
      rate: counts.nextRate,
      staleness: timed.staleness / (timed.pushes || 1),
      maxStaleness: timed.worstStaleness,
    };
    const parts = [
      `Ep. ${counts.epoch}`,
      `Up. ${counts.update}`,
      `Sen. ${withCommas(counts.sentences)}`,
      `Cost ${fields.cost.toFixed(8)}${this.formatCounts(counts)}`,
      `Time ${seconds.toFixed(2)}s`,
      `${fields.wordsPerSecond.toFixed(2)} words/s`,
      `gNorm ${fields.gradientNorm.toFixed(4)}`,
      ...(this.options['lr-report'] ? [`L.r. ${scientific(counts.nextRate, 4)}`] : []),
      `Stale ${fields.staleness.toFixed(2)} (max ${fields.maxStaleness})`,
    ];
    progress['cost-sum'] = progress['cost-count'] = 0;
    progress['disp-updates'] = progress['disp-samples'] = progress['disp-words'] = 0;
    this.startClock();
    this.logger.info(fields, parts.join(' : '));
  }

  private cost(): number {
    const { 'cost-sum': sum, 'cost-count': labels, 'disp-samples': sentences } = this.progress;
    const type = this.options['cost-type'];
    if (type !== 'ce-sum') return costAs(type, { sum, labels, sentences });
    return sum / (this.options['disp-label-counts'] ? labels : this.progress['disp-updates']);
  }

  private formatCounts({ batchLabels, labelsTotal }: UpdateCounts): string {
    if (this.options['cost-type'] !== 'ce-sum' || !this.options['disp-label-counts']) return '';
    const labels = withCommas(this.progress['cost-count']);
    return ` * ${labels} @ ${withCommas(batchLabels)} after ${withCommas(labelsTotal)}`;
  }
}
