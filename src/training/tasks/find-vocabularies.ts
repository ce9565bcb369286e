// Where a run's vocabularies are, when the option `vocabs` does not say.
import { existsSync } from 'node:fs';
import type { CorpusFiles } from '../../data/rows.js';
import { decoderPath, readDecoderConfig } from '../../models/formats/decoder-config.js';
import { sideCount } from '../../models/transformer/architecture.js';
import { configPath } from '../checkpoint/paths.js';
import type { TrainingOptions } from '../options/all.js';

const namedIn = (config: string): string[] => readDecoderConfig(config).vocabs;

/** Every file that `findVocabularies` could choose. */
export function possibleVocabularies(options: TrainingOptions): string[] {
  const { model, 'pretrained-model': pretrained, 'train-sets': corpus } = options;
  const configs = [model, pretrained].filter(Boolean).map(decoderPath).filter(existsSync);
  return [...configs.flatMap(namedIn), ...corpus.map((file) => `${file}.yml`)];
}

/** Those that the configs beside a trained `model` name. Else, as in Marian, each lies beside its corpus file. */
export function findVocabularies(
  { paths }: CorpusFiles,
  options: TrainingOptions,
  model?: string,
): string[] {
  const sides = sideCount(options);
  for (const config of model ? [decoderPath(model), configPath(model)] : []) {
    const named = existsSync(config) ? namedIn(config) : [];
    // A language model takes the target's vocabulary of a translation model.
    if (named.length >= sides && named.every(existsSync)) return named.slice(-sides);
  }
  const files =
    options['train-sets'].length === sides ? options['train-sets'] : [paths[0], paths[0]];
  return files.slice(0, sides).map((file) => `${file}.yml`);
}
