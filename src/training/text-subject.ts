// A Transformer on text. All that it needs is read and checked here, before training starts.
import { dirname, relative } from 'node:path';
import type { Logger } from 'pino';
import { pickOptions, type Resolved } from '../config/resolve.js';
import { Corpus, type Opening, trainingFiles } from '../data/corpus.js';
import { createMissingVocabularies } from '../data/create-vocabulary.js';
import type { CorpusFiles } from '../data/rows.js';
import { replaceFile } from '../io/files.js';
import { formatYaml } from '../io/yaml.js';
import { fitVocabularies } from '../models/fit-vocabularies.js';
import { storedArchitecture, writeModelFile } from '../models/model-file.js';
import {
  architectureOptions,
  checkArchitecture,
  sideCount,
} from '../models/transformer/options.js';
import { textModelSource } from '../translation/inference.js';
import { searchOptions } from '../translation/options.js';
import { translateLines } from '../translation/translate-lines.js';
import { validationFiles, Validators } from '../validation/validators.js';
import { decoderPath } from './checkpoint-paths.js';
import type { ModelWriter } from './checkpoint.js';
import { batchOption, fitToDevices } from './devices.js';
import { idleOptions } from './idle-options.js';
import type { TrainingOptions, trainingOptions } from './options.js';
import type { Checkpoint } from './read-checkpoint.js';
import type { Subject } from './subject.js';

/** Writes a model, and beside it a config for translating with it. */
export function transformerWriter(
  options: TrainingOptions,
  vocabularySizes: number[],
): ModelWriter {
  return async (stage, file, tensors) => {
    const fromModel = (other: string): string => relative(dirname(file), other);
    const decoder = {
      'relative-paths': true,
      models: [fromModel(file)],
      vocabs: options.vocabs.map(fromModel),
      ...pickOptions(searchOptions, options),
    };
    await replaceFile(stage(decoderPath(file)), formatYaml(decoder));
    return writeModelFile(stage(file), tensors, options, vocabularySizes);
  };
}

/** As in Marian, a corpus file's own vocabulary lies beside it. */
function vocabulariesBeside({ paths }: CorpusFiles, options: TrainingOptions): string[] {
  const files =
    options['train-sets'].length === sideCount(options)
      ? options['train-sets']
      : [paths[0], paths[0]];
  return files.slice(0, sideCount(options)).map((file) => `${file}.yml`);
}

export async function textSubject(
  { values, given }: Resolved<typeof trainingOptions>,
  checkpoint: Checkpoint | undefined,
  opening: Opening,
  logger: Logger,
): Promise<Subject> {
  const stored =
    checkpoint && !values['ignore-model-config'] ? storedArchitecture(checkpoint.model, given) : {};
  const options = { ...values, ...stored };
  checkArchitecture(options);

  const files = trainingFiles(options, sideCount(options));
  const validFiles = validationFiles(
    options,
    sideCount(options),
    files.paths.length < files.columns.length,
  );
  if (options.vocabs.length === 0) options.vocabs = vocabulariesBeside(files, options);
  // A model that exists needs the vocabulary that it was trained with, not a new one.
  if (!checkpoint && options.vocabs.length === sideCount(options)) {
    await createMissingVocabularies(options.vocabs, files, options, logger, opening.signal);
  }
  const trained = stored['dim-vocabs'] && { file: checkpoint!.model, rows: stored['dim-vocabs'] };
  const { vocabularies, rows, sizes } = await fitVocabularies(
    options,
    values['dim-vocabs'],
    trained,
  );
  options['dim-vocabs'] = rows;
  for (const note of idleOptions(options, given, files)) logger.info(note);

  const validators = await Validators.open(validFiles, vocabularies, options, logger);
  const forHooks = {
    ...options,
    'mini-batch': options['valid-mini-batch'],
    'mini-batch-words': 0,
    'max-length': options['valid-max-length'],
    'max-length-crop': true,
  };
  return {
    options,
    settled: { vocabs: options.vocabs, ...pickOptions(architectureOptions, options) },
    model: textModelSource(options),
    data: await Corpus.open(files, vocabularies, options, logger, opening),
    validators,
    hookTools: (ask) => ({
      translate: (lines) =>
        translateLines(lines, { architecture: options, vocabularies, ask }, forHooks, {
          logger,
          inputName: "A hook's input",
          limitName: 'valid-max-length',
        }),
      predict: () => Promise.reject(new Error('Only a custom model predicts: use translate')),
    }),
    writeModel: transformerWriter(options, sizes),
    ...(options['mini-batch-fit'] && {
      fit: (group) => fitToDevices(group, files, options, logger),
    }),
    memoryRemedy: `Lower ${batchOption(options)}`,
  };
}
