// A corpus with general data mixed in. Each maxi-batch has a stretch of the own corpus, and then its share
// of the general one. Places count both, so a saved position needs nothing more than it does for one corpus.
import { crc32 } from 'node:zlib';
import type { LineLogger } from '../common/logger.js';
import { withCommas } from '../common/numbers.js';
import type { CorpusReader, CorpusState, MaxiBatchPairs, ReadingOrder } from './corpus-reader.js';
import type { DropCounts } from './drops.js';
import { GeneralSequence } from './general-sequence.js';
import type { CorpusStats } from './scan.js';

/** How an epoch is made up. */
interface Mixture {
  own: CorpusStats;
  /** The pairs of an epoch, of both corpora. */
  size: number;
  sequence: GeneralSequence;
}

/** In whole numbers, since the product may be past what a double holds exactly. */
function scaled(value: number, times: number, over: number, rounding: 'down' | 'up'): number {
  const extra = rounding === 'up' ? over - 1 : 0;
  return Number((BigInt(value) * BigInt(times) + BigInt(extra)) / BigInt(over));
}

export class MixedReader {
  private mixture?: Mixture;
  private description = '';

  /** `general` must hold no corpus in memory. */
  constructor(
    private readonly own: CorpusReader,
    private readonly general: CorpusReader,
    private readonly share: number,
    private readonly logger: LineLogger,
  ) {}

  /** The stats of an earlier run are those of the mixture, so both corpora are checked. */
  open(_known: CorpusStats | undefined, signal: AbortSignal): Promise<CorpusState> {
    return this.confirm(signal);
  }

  async confirm(signal: AbortSignal): Promise<CorpusState> {
    const { stats: own, isHeld } = await this.own.confirm(signal);
    const { stats: general } = await this.general.confirm(signal);
    const mixedIn = Math.ceil((own.pairs * this.share) / (1 - this.share) - 0.5);
    const size = own.pairs + mixedIn;
    await this.mixture?.sequence.close();
    const sequence = new GeneralSequence(this.general, general.pairs, mixedIn);
    this.mixture = { own, size, sequence };
    this.describe(own.pairs, mixedIn, general.pairs);
    const checksum = crc32([own.checksum, general.checksum, general.pairs].join());
    return { stats: { ...own, pairs: size, checksum }, isHeld };
  }

  async *maxiBatches(order: ReadingOrder, signal: AbortSignal): AsyncGenerator<MaxiBatchPairs> {
    const { own, size, sequence } = this.mixture!;
    const mixedIn = size - own.pairs;
    const placeOf = (ownPlace: number): number => scaled(ownPlace, size, own.pairs, 'down');
    const ownBefore = (place: number): number => scaled(place, own.pairs, size, 'up');
    const ownOrder = {
      ...order,
      offset: ownBefore(order.offset),
      size: ownBefore(order.size),
      firstSize: ownBefore(order.offset + order.firstSize) - ownBefore(order.offset),
    };
    const earlierEpochs = (order.epoch - 1) * mixedIn;
    for await (const { pairs, offset, isLast } of this.own.maxiBatches(ownOrder, signal)) {
      const [first, end] = [offset, offset + pairs.lines.length].map((at) => placeOf(at) - at);
      const stretch = { seed: order.seed, first: earlierEpochs + first, end: earlierEpochs + end };
      const general = await sequence.take(stretch, signal);
      // A line number tells a pair from all others of its epoch, even if the general corpus repeats.
      for (const i of general.lines.keys()) general.lines[i] = own.lines + first + i;
      yield { pairs, general, offset: placeOf(offset), isLast };
    }
  }

  reportDrops(counts: DropCounts): void {
    this.own.reportDrops(counts);
  }

  reportSoFar(counts: DropCounts): void {
    this.own.reportSoFar(counts);
  }

  async close(): Promise<void> {
    await this.mixture?.sequence.close();
    this.own.close();
    this.general.close();
  }

  private describe(own: number, mixedIn: number, general: number): void {
    const percent = ((100 * mixedIn) / (own + mixedIn)).toFixed(1);
    const choice =
      mixedIn > general
        ? `Those are only ${withCommas(general)}, so each comes about ${(mixedIn / general).toFixed(1)} times an epoch`
        : `Each epoch takes the next sample of those ${withCommas(general)}`;
    const description =
      `[data] An epoch mixes the ${withCommas(own)} pairs of train-sets with ` +
      `${withCommas(mixedIn)} of general-sets, which is ${percent}%. ${choice}`;
    if (description !== this.description) this.logger.info(description);
    this.description = description;
  }
}
