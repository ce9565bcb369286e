// What a data thread does. One of a corpus's threads reads it, and any of them cuts maxi-batches.
import { PassThrough } from 'node:stream';
import { threadId } from 'node:worker_threads';
import { messageOf } from '../common/errors.js';
import type { LineLogger } from '../common/logger.js';
import { Turns } from '../common/turns.js';
import { invoke } from '../threadpool/remote.js';
import { discard, transferred } from '../threadpool/transfer.js';
import {
  CorpusChanged,
  CorpusReader,
  type CorpusState,
  type MaxiBatchPairs,
  type ReadingOrder,
} from './corpus-reader.js';
import { countDrops, type DropCounts } from './drops.js';
import { encodePairs } from './encode-pairs.js';
import type { Encoder } from './encoder.js';
import type { Encoding } from './examples.js';
import { type CutMaxiBatch, cutMaxiBatch, type CutRequest, throwIfEnded } from './maxi-batch.js';
import { MixedReader } from './mixed-reader.js';
import type { CorpusOptions } from './options.js';
import { concatenated, longestSides } from './packed-examples.js';
import type { CorpusFiles } from './rows.js';
import type { CorpusStats } from './scan.js';
import type { Sampler } from './vocabulary.js';

export interface DataSetup {
  files: CorpusFiles;
  /** What is mixed into the corpus. */
  general?: CorpusFiles;
  options: CorpusOptions;
  heldBytes?: number;
}

type LogLine = [level: 'info' | 'warn', message: string];

/** A fault of the corpus is an answer, so that it is told apart from a failure of the thread. */
export interface Reply {
  value?: unknown;
  fault?: { message: string; hasCorpusChanged: boolean };
  /** What has been logged since the last reply. */
  log: LogLine[];
  threadId: number;
}

export class DataTasks {
  private readonly encoding: Encoding;
  private readonly generalEncoding?: Encoding;
  private readonly options: CorpusOptions;
  private readonly samplers: (Sampler | undefined)[];
  private readonly reader: CorpusReader | MixedReader;
  private readonly log: LogLine[] = [];
  private readonly closing = new AbortController();
  /** A check may be writing the copy of a pipe, which must stay open until it has stopped. */
  private readonly checks = new Turns();
  /** Standard input, as the caller hands it on. A failure reaches the reader when it reads. */
  private readonly input = new PassThrough().on('error', () => {});
  private pass?: { maxiBatches: AsyncGenerator<MaxiBatchPairs>; ending: AbortController };

  constructor({ files, general, options, heldBytes }: DataSetup, vocabularies: Encoder[]) {
    this.encoding = { files, vocabularies, weighting: options['data-weighting-type'] };
    this.generalEncoding = general && { files: general, vocabularies };
    this.options = options;
    this.samplers = vocabularies.map(({ sampler }, side) => {
      const alpha = options['sentencepiece-alphas'][side];
      return alpha ? sampler!(alpha) : undefined;
    });
    const own = new CorpusReader(this.encoding, options, this.logger(), this.input, heldBytes);
    this.reader = this.generalEncoding ? this.mixedReader(own, this.generalEncoding) : own;
  }

  /** Runs one of the methods below. */
  async perform(name: string, ...args: unknown[]): Promise<Reply> {
    try {
      return transferred({
        value: await invoke(this, name, args),
        log: this.log.splice(0),
        threadId,
      });
    } catch (error) {
      const fault = { message: messageOf(error), hasCorpusChanged: error instanceof CorpusChanged };
      return { fault, log: this.log.splice(0), threadId };
    }
  }

  /** Is answered when there is room for more. */
  addInput(bytes: Uint8Array): Promise<void> {
    return new Promise((resolve) => this.input.write(bytes, () => resolve()));
  }

  endInput(failure?: string): void {
    if (failure === undefined) this.input.end();
    else this.input.destroy(new Error(failure));
  }

  /** `known` is what an earlier run has found. */
  open(known?: CorpusStats): Promise<CorpusState> {
    return this.checks.take(() => this.reader.open(known, this.closing.signal));
  }

  /** Reads the whole corpus, unless the last whole reading agreed with the stats. */
  confirm(): Promise<CorpusState> {
    return this.checks.take(() => this.reader.confirm(this.closing.signal));
  }

  beginPass(order: ReadingOrder): void {
    const ending = new AbortController();
    this.pass = { maxiBatches: this.reader.maxiBatches(order, ending.signal), ending };
  }

  /** Calls are answered in their order. After the last maxi-batch there is none. */
  async read(): Promise<MaxiBatchPairs | undefined> {
    return (await this.pass?.maxiBatches.next())?.value;
  }

  /** Uses the pairs up. */
  cut({ pairs, general }: MaxiBatchPairs, request: CutRequest): CutMaxiBatch {
    const checkWanted = (): void => throwIfEnded(request);
    const own = 'bytes' in pairs ? encodePairs(pairs, this.encoding, checkWanted) : pairs;
    const examples = general
      ? concatenated([own, encodePairs(general, this.generalEncoding!, checkWanted)])
      : own;
    const maxiBatch = cutMaxiBatch(examples, request, this.options, this.samplers);
    // The log's counts are those of the own corpus.
    if (general) maxiBatch.drops = countDrops(longestSides(own), this.options);
    discard([pairs, examples]);
    return maxiBatch;
  }

  /** After the last maxi-batch of a pass that began at the start. Fails if no pair is left. */
  reportDrops(counts: DropCounts): void {
    this.reader.reportDrops(counts);
  }

  /** `counts` are those of the maxi-batches that were used. */
  async endPass(counts: DropCounts): Promise<void> {
    await this.stopReading();
    this.reader.reportSoFar(counts);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.stopReading();
    await this.checks.settled();
    await this.reader.close();
  }

  private mixedReader(own: CorpusReader, encoding: Encoding): MixedReader {
    const streamed = { ...this.options, 'shuffle-in-ram': false };
    const logger = this.logger((line) => line.replace('[data]', '[data] [general-sets]'));
    const general = new CorpusReader(encoding, streamed, logger, this.input, 0);
    return new MixedReader(own, general, this.options['general-share'], this.logger());
  }

  private logger(reword = (line: string): string => line): LineLogger {
    return {
      info: (line) => void this.log.push(['info', reword(line)]),
      warn: (line) => void this.log.push(['warn', reword(line)]),
    };
  }

  private async stopReading(): Promise<void> {
    this.pass?.ending.abort();
    await this.pass?.maxiBatches.return(undefined);
  }
}
