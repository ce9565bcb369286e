// Everything that is read and checked before a thread starts.
import { randomInt } from 'node:crypto';
import { availableParallelism } from 'node:os';
import type { Logger } from 'pino';
import type { Resolved } from '../config/resolve.js';
import { Corpus } from '../data/corpus.js';
import { createMissingVocabularies } from '../data/vocabulary-files.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { requireFile } from '../io/files.js';
import { fitVocabularies } from '../models/fit-vocabularies.js';
import type { Layout } from '../models/layout.js';
import { readModelFile, storedArchitecture } from '../models/model-file.js';
import { checkArchitecture } from '../models/transformer/options.js';
import { Validators } from '../validation/validators.js';
import { type Checkpoint, readCheckpoint, requireWritable, stateOf } from './checkpoint.js';
import type { GroupState } from './graph-group.js';
import type { TrainingOptions, trainingOptions } from './options.js';
import { freshProgress, type Progress } from './progress.js';

export interface Preparation {
  /** With the checkpoint's architecture, and the sizes of the vocabularies. */
  options: TrainingOptions;
  checkpoint?: Checkpoint;
  progress: Progress;
  vocabularies: Vocabulary[];
  corpus: Corpus;
  validators?: Validators;
}

/** Words that a job should have at least, for its fetch and push to be cheap beside it. */
const WORDS_PER_JOB = 256;
const TYPICAL_SENTENCE_WORDS = 20;

/** As many as were asked for, or else as many cores as an update can keep busy. */
export function deviceCount(options: TrainingOptions): number {
  const batchWords = options['mini-batch-words'] || options['mini-batch'] * TYPICAL_SENTENCE_WORDS;
  const jobs = (batchWords * options['optimizer-delay']) / WORDS_PER_JOB;
  const fed = Math.floor(options['sync-sgd'] ? jobs : jobs / 2 + 1);
  return options['cpu-threads'] || Math.max(1, Math.min(availableParallelism(), fed));
}

function checkFiles(options: TrainingOptions): void {
  for (const name of ['train-sets', 'vocabs', 'valid-sets'] as const) {
    const { length } = options[name];
    if (length === 2 || (length === 0 && name !== 'train-sets')) continue;
    throw new Error(`Option "${name}" needs 2 files, source and target, not ${length}`);
  }
  for (const file of options['train-sets']) requireFile(file, 'training file');
  for (const file of options['valid-sets']) requireFile(file, 'validation file');
  requireWritable(options.model);
}

export async function prepare(
  { values, given }: Resolved<typeof trainingOptions>,
  logger: Logger,
): Promise<Preparation> {
  checkFiles(values);
  const checkpoint = values['no-reload'] ? undefined : await readCheckpoint(values.model);
  const stored = checkpoint ? storedArchitecture(checkpoint.model, given) : {};

  const corpusFiles = values['train-sets'];
  const vocabs =
    values.vocabs.length > 0 ? values.vocabs : corpusFiles.map((file) => `${file}.yml`);
  // A model that exists needs the vocabulary that it was trained with, not a new one.
  if (!checkpoint)
    await createMissingVocabularies(vocabs, corpusFiles, values['dim-vocabs'], logger);
  const trained = stored['dim-vocabs'] && { path: values.model, sizes: stored['dim-vocabs'] };
  const { vocabularies, sizes } = await fitVocabularies(vocabs, values['dim-vocabs'], trained);
  const options = { ...values, ...stored, vocabs, 'dim-vocabs': sizes };
  checkArchitecture(options);

  const progress = checkpoint?.progress ?? freshProgress();
  progress.seed ||= options.seed || randomInt(1, 2 ** 31);
  const corpus = await Corpus.open(options, vocabularies, logger);
  const validates = options['valid-sets'].length > 0;
  const validators = validates ? await Validators.open(options, vocabularies) : undefined;
  return { options, checkpoint, progress, vocabularies, corpus, validators };
}

/** The checkpoint's state, or else random weights with those of a pretrained model laid over them. */
export async function startingState(
  { options, checkpoint, progress }: Preparation,
  layout: Layout,
  logger: Logger,
): Promise<GroupState> {
  if (checkpoint) {
    logger.info(`Resuming ${options.model} after ${progress.batches} updates`);
    return stateOf(checkpoint, layout);
  }
  const weights = layout.initialWeights(progress.seed);
  const pretrained = options['pretrained-model'];
  if (pretrained) {
    const { tensors } = await readModelFile(pretrained);
    const found = layout.slots.length - layout.copyArrays(tensors, weights, pretrained).length;
    if (found === 0) throw new Error(`${pretrained} has none of this model's tensors`);
    logger.info(`Took ${found} of ${layout.slots.length} tensors from ${pretrained}`);
  }
  return { weights, smoothed: weights, optimizer: new Map() };
}
