// A Transformer on text. All that it needs is read and checked here, before training starts.
import { existsSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import type { Logger } from 'pino';
import { someOf } from '../../common/errors.js';
import { filterKeys } from '../../common/records.js';
import { formatConfig } from '../../config/config-file.js';
import { pickOptions, type Resolved } from '../../config/resolve.js';
import { Corpus, type Opening } from '../../data/corpus.js';
import { createMissingVocabularies } from '../../data/create-vocabulary.js';
import { requireFittingText } from '../../data/fitting-text.js';
import { isTmx, tagOptions } from '../../data/options.js';
import type { Vocabulary } from '../../data/vocabulary.js';
import { replaceFile } from '../../io/files.js';
import { formatYaml } from '../../io/yaml.js';
import { fitVocabularies, trainedVocabularies } from '../../models/fit-vocabularies.js';
import { writeModelFile } from '../../models/formats/npz.js';
import { storedArchitecture } from '../../models/model-file.js';
import { checkArchitecture, sideCount } from '../../models/transformer/architecture.js';
import { statedArchitecture } from '../../models/transformer/options.js';
import { companionsOf } from '../../translation/companions.js';
import { isDirectionGuessed, requireDirection } from '../../translation/direction.js';
import { textModelSource } from '../../translation/inference.js';
import { searchOptions } from '../../translation/options.js';
import { translateLines } from '../../translation/translate-lines.js';
import { Validators } from '../../validation/validators.js';
import { decoderPath } from '../../models/formats/decoder-config.js';
import type { ModelWriter } from '../checkpoint/write.js';
import { logHeader } from '../logging/header.js';
import type { TrainingOptions, trainingOptions } from '../options/all.js';
import { idleVocabularyOptions } from '../options/idle.js';
import { adoptVocabularies } from './adopt-vocabularies.js';
import { findCorpora } from './find-corpora.js';
import { findVocabularies } from './find-vocabularies.js';
import { batchOption, fitToDevices } from './mini-batch-fit.js';
import { type Inheritance, inheritFrom } from './pretrained.js';
import type { Origin, Task } from './task.js';
import { frequencyBias } from './word-frequencies.js';

/** Writes a model, and beside it a config for translating with it. */
export function transformerWriter(options: TrainingOptions, fingerprints: string[]): ModelWriter {
  return async (stage, file, tensors) => {
    const fromModel = (other: string): string => relative(dirname(file), other);
    const decoder = {
      'relative-paths': true,
      models: [fromModel(file)],
      vocabs: options.vocabs.map(fromModel),
      ...pickOptions(searchOptions, options),
    };
    const tag =
      options['language-tag'] && formatConfig(tagOptions, pickOptions(tagOptions, options));
    await replaceFile(stage(decoderPath(file)), formatYaml(decoder) + tag);
    return writeModelFile(stage(file), tensors, options, fingerprints);
  };
}

/** An option may contradict a pretrained model, but not a checkpoint. */
function inheritanceOf(
  { checkpoint, pretrained }: Origin,
  { values, given }: Resolved<typeof trainingOptions>,
): Inheritance {
  if (pretrained) return inheritFrom(pretrained, values, given);
  const nothing = { architecture: {}, trained: [], notes: [], warnings: [] };
  if (!checkpoint) return nothing;
  const { model } = checkpoint;
  const architecture = values['ignore-model-config'] ? {} : storedArchitecture(model, given);
  const sides = sideCount({ ...values, ...architecture });
  return { ...nothing, architecture, trained: trainedVocabularies(model, architecture, sides) };
}

/** Trained weights need the vocabulary that they were trained with, so none is made for them. */
function requireVocabularies(paths: string[], { trained }: Inheritance): void {
  for (const [side, path] of paths.entries()) {
    if (!trained[side] || existsSync(path)) continue;
    throw new Error(
      `The vocabulary ${path} does not exist, and a new one would not fit ${trained[side].model}. ` +
        'Give those that it was trained with in the option "vocabs"',
    );
  }
}

/** A translation memory has no tags, and without one the model would learn to write any language as this one. */
function requireLanguage({ languageTags = [] }: Vocabulary, options: TrainingOptions): void {
  if (languageTags.length < 2 || !options['train-sets'].some(isTmx)) return;
  throw new Error(
    `The model has several target languages. Choose that of the memory with --language-tag: ${someOf(languageTags)}`,
  );
}

export async function textTask(
  resolved: Resolved<typeof trainingOptions>,
  origin: Origin,
  opening: Opening,
  logger: Logger,
): Promise<Task> {
  const { values, given } = resolved;
  const inheritance = inheritanceOf(origin, resolved);
  const options = { ...values, ...inheritance.architecture };
  checkArchitecture(options);

  const sides = sideCount(options);
  const { files, general, validFiles } = await findCorpora(options, sides, logger, opening.signal);
  const model = origin.checkpoint?.model ?? origin.pretrained;
  // A tuned model searches as the one before it did, so that their scores can be compared.
  const inherits = model && options['pretrained-model'] && options.vocabs.length === 0;
  const inherited = filterKeys(
    (inherits && companionsOf(model)?.options) || {},
    (name) => !(name in given),
  );
  Object.assign(options, inherited);
  if (options.vocabs.length === 0) {
    const published = origin.pretrained?.vocabularies?.slice(-sides);
    options.vocabs = published
      ? await adoptVocabularies(published, options.model)
      : findVocabularies(files, options, model?.path);
  }
  requireVocabularies(options.vocabs, inheritance);
  const created =
    options.vocabs.length === sides
      ? await createMissingVocabularies(options.vocabs, files, options, logger, opening.signal)
      : [];
  const { vocabularies, rows, warnings } = await fitVocabularies(
    options,
    values['dim-vocabs'],
    inheritance.trained,
  );
  options['dim-vocabs'] = rows;
  requireLanguage(vocabularies[0], options);
  if (!origin.checkpoint) await requireFittingText(files, vocabularies, opening.signal);

  // The header is long, so what a user should see comes after it.
  logHeader(options, logger);
  for (const note of [...inheritance.notes, ...idleVocabularyOptions(options, given, created)])
    logger.info(note);
  for (const warning of [...inheritance.warnings, ...warnings]) logger.warn(warning);

  const validators = await Validators.open(validFiles, vocabularies, options, logger);
  // This reads and checks the whole corpus, so it is first to name any fault there.
  const data = await Corpus.open(files, vocabularies, options, logger, { ...opening, general });
  const isFresh = !origin.checkpoint && !origin.pretrained;
  const initialTensors =
    isFresh && options['weight-init'] === 'small'
      ? await frequencyBias(files, vocabularies.at(-1)!, rows.at(-1)!)
      : undefined;
  const forHooks = {
    ...options,
    'mini-batch': options['valid-mini-batch'],
    'mini-batch-words': 0,
    'max-length': options['valid-max-length'],
    'max-length-crop': true,
  };
  return {
    options,
    settled: { ...inherited, vocabs: options.vocabs, ...statedArchitecture(options) },
    model: textModelSource(options),
    initialTensors,
    data,
    validators,
    ...(origin.pretrained &&
      isDirectionGuessed(files, options) && {
        checkStart: (ask) => requireDirection(files, { vocabularies, ask }),
      }),
    hookTools: (ask) => ({
      translate: (lines) =>
        translateLines(lines, { architecture: options, vocabularies, ask }, forHooks, {
          logger,
          inputName: "A hook's input",
          limitName: 'valid-max-length',
        }),
      predict: () => Promise.reject(new Error('Only a custom model predicts: use translate')),
    }),
    writeModel: transformerWriter(
      options,
      vocabularies.map((vocabulary) => vocabulary.fingerprint()),
    ),
    ...(options['mini-batch-fit'] && {
      fit: (group, setup) => fitToDevices(group, setup, files, logger),
    }),
    memoryRemedy: `Lower ${batchOption(options)}`,
  };
}
