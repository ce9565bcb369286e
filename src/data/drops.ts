import type { Logger } from 'pino';
import { withCommas } from '../common/numbers.js';
import type { CorpusOptions } from './options.js';
import { type Example, isEmpty, lengthOf } from './examples.js';
import type { CorpusFiles } from './rows.js';

/** Counts the pairs of a corpus that are dropped, by reason, and those that are cut. */
export class Drops {
  private kept = 0;
  private long = 0;
  private cut = 0;
  private reportedCuts = 0;

  constructor(
    private readonly files: CorpusFiles,
    private readonly options: CorpusOptions,
  ) {}

  count(examples: Example[]): void {
    const { 'max-length': limit, 'max-length-crop': crops } = this.options;
    for (const example of examples) {
      if (isEmpty(example)) continue;
      const isLong = lengthOf(example) > limit;
      if (isLong && !crops) this.long++;
      else this.kept++;
      if (isLong && crops) this.cut++;
    }
  }

  /** Tells of cuts before the whole corpus is counted, which a stream may never be. */
  reportCuts(logger: Logger): void {
    if (this.cut > this.reportedCuts)
      logger.info(
        `[data] Of ${withCommas(this.kept)} sentences read so far, ${this.describeCuts()}`,
      );
    this.reportedCuts = this.cut;
  }

  /** Of a corpus of so many lines, those that were not counted are empty. Fails if none is kept. */
  report(lines: number, logger: Logger): void {
    const { kept, long, files, options } = this;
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
    return `cut ${withCommas(this.cut)} to max-length ${this.options['max-length']}`;
  }
}
