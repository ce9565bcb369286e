import type { Logger } from 'pino';
import { withCommas } from '../common/numbers.js';
import { deriveSeed, Random } from '../common/random.js';
import { choice, count, flag, list, path, real, type Values } from '../config/option.js';
import { fillGroups } from '../io/groups.js';
import { isStandardInput } from '../io/lines.js';
import { TextBatch } from './batch.js';
import { batchingOptions, cutIntoBatches, type Fit, sortForBatching } from './batching.js';
import { crop, encodeRow, type Example, isEmpty, lengthOf, resample } from './examples.js';
import { type CorpusFiles, corpusFiles, formatOptions, readRows } from './rows.js';
import type { Sampler, Vocabulary } from './vocabulary.js';

export const corpusOptions = {
  'train-sets': list(
    path('', 'The training corpus: a source and a target file, or one TSV file, or stdin', {
      alias: 't',
    }),
  ),
  ...formatOptions,
  'guided-alignment': path(
    'none',
    'Word alignments for one head to learn: a file, or a TSV field from 0',
  ),
  'data-weighting': path('', 'Weights for the loss: a file, or a TSV field from 0'),
  'data-weighting-type': choice(['sentence', 'word'], 'sentence', 'What each weight is for'),
  'sentencepiece-alphas': list(
    real(0, 'For each side, sample segmentations with this sharpness. 0 takes the best one'),
  ),
  'max-length': count(50, 'Drop pairs with a longer side, its end marker counted', { min: 2 }),
  'max-length-crop': flag(false, 'Cut longer sides to max-length instead'),
  shuffle: choice(
    ['data', 'batches', 'none'],
    'data',
    'What each epoch shuffles: sentences and batches, only the batches of a maxi-batch, or nothing',
  ),
  'no-shuffle': flag(false, 'The same as shuffle none', {
    expand: (on) => (on ? { shuffle: 'none' } : {}),
  }),
  ...batchingOptions(64),
  'maxi-batch-sort': choice(
    ['none', 'src', 'trg'],
    'trg',
    'The side by whose length a maxi-batch is sorted',
  ),
};

export type CorpusOptions = Values<typeof corpusOptions> & { 'right-left'?: boolean };

export function trainingFiles(options: CorpusOptions, sides: number): CorpusFiles {
  const { 'guided-alignment': alignment, 'data-weighting': weight } = options;
  const annotations = {
    ...(alignment && alignment !== 'none' && { alignment }),
    ...(weight && { weight }),
  };
  const files = corpusFiles('train-sets', options['train-sets'], sides, options, annotations);
  const isAligned = files.columns.includes('alignment');
  if (isAligned && sides < 2)
    throw new Error('A language model has no source for "guided-alignment"');
  const weighsWords = files.columns.includes('weight') && options['data-weighting-type'] === 'word';
  if (
    options['right-left'] &&
    (isAligned || weighsWords || options['sentencepiece-alphas'].some(Boolean))
  ) {
    throw new Error(
      'Option "right-left" does not go with alignments, word weights or sentencepiece-alphas',
    );
  }
  return files;
}

/** Which pass over the corpus to make. Its batches depend on nothing else. */
export interface Pass {
  seed: number;
  epoch: number;
  /** Sentences that have been trained on already. */
  skip: number;
  fit?: Fit;
  /** Ends a wait for standard input. */
  signal?: AbortSignal;
}

/** The training corpus. Files are held in memory, and standard input is read as it is needed. */
export class Corpus {
  /** Whether there is only one epoch to be had. */
  readonly isStream: boolean;
  private readonly samplers: (Sampler | undefined)[];
  private examples?: Example[];

  static async open(...args: ConstructorParameters<typeof Corpus>): Promise<Corpus> {
    const corpus = new Corpus(...args);
    if (!corpus.isStream) await corpus.load();
    return corpus;
  }

  constructor(
    readonly files: CorpusFiles,
    private readonly vocabularies: Vocabulary[],
    private readonly options: CorpusOptions,
    private readonly logger: Logger,
  ) {
    this.isStream = files.paths.some(isStandardInput);
    this.samplers = vocabularies.map(({ sampler }, side) => {
      const alpha = options['sentencepiece-alphas'][side];
      if (alpha && !sampler)
        throw new Error('Option "sentencepiece-alphas" needs a unigram .spm vocabulary');
      return alpha ? sampler!(alpha) : undefined;
    });
  }

  async *batches({ seed, epoch, skip, fit, signal }: Pass): AsyncGenerator<TextBatch> {
    const { options } = this;
    const random = new Random(deriveSeed(seed, 'epoch', epoch));
    if (options.shuffle === 'data' && !this.examples) await this.load(signal);
    const ordered =
      options.shuffle === 'data' ? random.shuffle([...this.examples!]) : this.examples;
    const groups = ordered ? [ordered] : this.read(signal);
    // As in Marian, a pair that is too long still takes its place in a maxi-batch.
    for await (const maxiBatch of fillGroups(
      groups,
      options['mini-batch'] * options['maxi-batch'],
    )) {
      const usable = maxiBatch.flatMap((example) => this.prepare(example, random) ?? []);
      const sorted = sortForBatching(usable, options['maxi-batch-sort']);
      const batches = cutIntoBatches(sorted, { ...options, fit });
      if (options.shuffle !== 'none') random.shuffle(batches);
      for (const batch of batches) {
        if (skip < batch.length) yield new TextBatch(batch.slice(Math.max(skip, 0)));
        skip -= batch.length;
      }
    }
  }

  private prepare(read: Example, random: Random): Example | undefined {
    const {
      'max-length': maxLength,
      'max-length-crop': crops,
      'right-left': isReversed,
    } = this.options;
    if (!crops && lengthOf(read) > maxLength) return undefined;
    const example = this.samplers.some(Boolean) ? resample(read, this.samplers, random) : read;
    if (crops) return crop(example, maxLength, isReversed);
    return lengthOf(example) <= maxLength ? example : undefined;
  }

  private async load(signal?: AbortSignal): Promise<void> {
    const groups = [];
    for await (const group of this.read(signal)) groups.push(group);
    this.examples = groups.flat();
  }

  /** All pairs but the empty ones. At the end it logs what will be dropped. */
  private async *read(signal?: AbortSignal): AsyncGenerator<Example[]> {
    const { files, vocabularies, options } = this;
    const encoding = { files, vocabularies, weighting: options['data-weighting-type'] };
    const limit = options['max-length-crop'] ? Infinity : options['max-length'];
    const counts = { all: 0, empty: 0, long: 0 };
    for await (const rows of readRows(files, signal)) {
      const examples = rows
        .map((row) => encodeRow(row, encoding))
        .filter((example) => !isEmpty(example));
      counts.all += rows.length;
      counts.empty += rows.length - examples.length;
      counts.long += examples.filter((example) => lengthOf(example) > limit).length;
      yield examples;
    }
    const kept = counts.all - counts.empty - counts.long;
    const drops =
      `${withCommas(counts.empty)} with an empty side and ` +
      `${withCommas(counts.long)} longer than max-length ${options['max-length']}`;
    if (kept === 0)
      throw new Error(`Nothing to train on in ${files.paths.join(' and ')}: dropped ${drops}`);
    this.logger.info(`[data] Read ${withCommas(kept)} sentences; dropped ${drops}`);
  }
}
