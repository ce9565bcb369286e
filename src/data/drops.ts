import type { LineLogger } from '../common/logger.js';
import { withCommas } from '../common/numbers.js';
import type { CorpusOptions } from './options.js';
import type { CorpusFiles } from './rows.js';

/** Of pairs that have no empty side. One that is cut is also kept. */
export interface DropCounts {
  kept: number;
  long: number;
  cut: number;
}

export const NO_DROPS: DropCounts = { kept: 0, long: 0, cut: 0 };

/** `longest` has the length of each pair's longest side, or 0 if a side is empty. */
export function countDrops(longest: Int32Array, options: CorpusOptions): DropCounts {
  const { 'max-length': limit, 'max-length-crop': crops } = options;
  let short = 0;
  let long = 0;
  for (const length of longest) {
    if (length > limit) long++;
    else if (length > 0) short++;
  }
  return crops ? { kept: short + long, long: 0, cut: long } : { kept: short, long, cut: 0 };
}

export function addDrops(a: DropCounts, b: DropCounts): DropCounts {
  return { kept: a.kept + b.kept, long: a.long + b.long, cut: a.cut + b.cut };
}

/** Tells of the pairs of a corpus that are dropped, by reason, and of those that are cut. */
export class Drops {
  counts = NO_DROPS;
  private reportedCuts = 0;

  constructor(
    private readonly files: CorpusFiles,
    private readonly options: CorpusOptions,
  ) {}

  count(longest: Int32Array): void {
    this.counts = addDrops(this.counts, countDrops(longest, this.options));
  }

  /** Tells of cuts before the whole corpus is counted, which a stream may never be. */
  reportCuts(logger: LineLogger): void {
    const { kept, cut } = this.counts;
    if (cut > this.reportedCuts)
      logger.info(`[data] Of ${withCommas(kept)} sentences read so far, ${this.describeCuts()}`);
    this.reportedCuts = cut;
  }

  /** Of a corpus of so many lines, those that were not counted are empty. Fails if none is kept. */
  report(lines: number, logger: LineLogger): void {
    const { files, options } = this;
    const { kept, long } = this.counts;
    const failure = `Nothing to train on in ${files.paths.join(' and ')}`;
    if (lines === 0) throw new Error(`${failure}: there are no lines`);
    const ofLength = options['max-length-crop']
      ? this.describeCuts()
      : `${withCommas(long)} longer than max-length ${options['max-length']}`;
    const drops = `${withCommas(lines - kept - long)} with an empty side and ${ofLength}`;
    if (kept > 0) return logger.info(`[data] Read ${withCommas(kept)} sentences; dropped ${drops}`);
    const remedy = long > 0 ? '. Raise "max-length", or set max-length-crop' : '';
    throw new Error(`${failure}: dropped ${drops}${remedy}`);
  }

  private describeCuts(): string {
    return `cut ${withCommas(this.counts.cut)} to max-length ${this.options['max-length']}`;
  }
}
