import type { Logger } from 'pino';
import { withCommas } from '../common/numbers.js';
import { deriveSeed, Random } from '../common/random.js';
import { choice, count, list, path, type Values } from '../config/option.js';
import { TextBatch } from './batch.js';
import { batchingOptions, cutIntoBatches, sortForBatching } from './batching.js';
import { type Example, readExamples } from './examples.js';
import type { Vocabulary } from './vocabulary.js';

export const corpusOptions = {
  'train-sets': list(
    path('', 'The training corpus: a source file and a target file', { alias: 't' }),
  ),
  'max-length': count(50, 'Drop pairs with a longer side, its end marker counted', { min: 1 }),
  shuffle: choice(
    ['data', 'batches', 'none'],
    'data',
    'What each epoch shuffles: sentences and batches, only the batches of a maxi-batch, or nothing',
  ),
  ...batchingOptions({ miniBatch: 64, sort: 'trg' }),
};

export type CorpusOptions = Values<typeof corpusOptions>;

/** The training corpus, held in memory. */
export class Corpus {
  static async open(
    options: CorpusOptions,
    vocabularies: Vocabulary[],
    logger: Logger,
  ): Promise<Corpus> {
    const paths = options['train-sets'];
    const examples: Example[] = [];
    const dropped = { empty: 0, long: 0 };
    for await (const group of readExamples({ paths, vocabularies })) {
      for (const example of group) {
        const lengths = example.sides.map(({ length }) => length);
        if (lengths.includes(1)) dropped.empty++;
        else if (Math.max(...lengths) > options['max-length']) dropped.long++;
        else examples.push(example);
      }
    }
    const drops =
      `${withCommas(dropped.empty)} with an empty side and ` +
      `${withCommas(dropped.long)} longer than max-length ${options['max-length']}`;
    if (examples.length === 0) {
      throw new Error(`Nothing to train on in ${paths.join(' and ')}: dropped ${drops}`);
    }
    logger.info(`[data] Read ${withCommas(examples.length)} sentences; dropped ${drops}`);
    return new Corpus(options, examples);
  }

  private constructor(
    private readonly options: CorpusOptions,
    private readonly examples: Example[],
  ) {}

  /** The batches of one epoch, less the first `skip`. They depend only on the seed and the epoch. */
  async *batches(seed: number, epoch: number, skip: number): AsyncGenerator<TextBatch> {
    const { options } = this;
    const random = new Random(deriveSeed(seed, 'epoch', epoch));
    const examples =
      options.shuffle === 'data' ? random.shuffle([...this.examples]) : this.examples;
    const maxiSize = options['mini-batch'] * options['maxi-batch'];
    for (let first = 0; first < examples.length; first += maxiSize) {
      const maxiBatch = examples.slice(first, first + maxiSize);
      const batches = cutIntoBatches(
        sortForBatching(maxiBatch, options['maxi-batch-sort']),
        options,
      );
      if (options.shuffle !== 'none') random.shuffle(batches);
      for (const batch of batches) if (skip-- <= 0) yield new TextBatch(batch);
    }
  }
}
