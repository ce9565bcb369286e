// Translates a test set with each model in turn, and scores the translations.
import { existsSync } from 'node:fs';
import type { Logger } from 'pino';
import { withCommas } from '../common/numbers.js';
import { readConfigFile } from '../config/config-file.js';
import { idleNotes } from '../config/idle.js';
import type { Values } from '../config/option.js';
import type { Resolved } from '../config/resolve.js';
import { sideCount } from '../models/transformer/architecture.js';
import { isDirectionGuessed, requireDirection } from '../translation/direction.js';
import { encodeInput, UnusableLines } from '../translation/line-by-line.js';
import { InferencePool } from '../translation/loaded-model.js';
import { TextTranslator } from '../translation/text-translator.js';
import { weightsOf } from '../translation/translate.js';
import { type Tokenization, tokenizationFor } from '../validation/tokenize.js';
import { type evaluationOptions, ownEvaluationOptions } from './options.js';
import { type Evaluation, scoreTranslations, type Translated } from './results.js';
import { readTestSet, type TestSet } from './test-set.js';

type Options = Values<typeof evaluationOptions>;

/** What is evaluated: each model alone, or all as one ensemble. */
function systemsOf({ values, configs }: Resolved<typeof evaluationOptions>): string[][] {
  const { models, ensemble, translations } = values;
  if (models.length === 0) throw new Error('Option "models" is needed: give -m MODEL');
  const naming = configs.filter((config) => Object.hasOwn(readConfigFile(config), 'models'));
  if (naming.length > 1) {
    throw new Error(
      `${naming.join(' and ')} each name a model, but a later config overrides an earlier one. To compare models, give them to -m, without these configs`,
    );
  }
  const missing = models.find((path) => !existsSync(path));
  if (missing !== undefined) throw new Error(`The model ${missing} does not exist`);
  const systems = ensemble ? [models] : models.map((path) => [path]);
  if (translations.length > 0 && translations.length !== systems.length) {
    throw new Error(
      `Option "translations" needs one file for each model that is evaluated: ${systems.length}, not ${translations.length}`,
    );
  }
  return systems;
}

async function translateWith(
  models: string[],
  { files, sources }: TestSet,
  { values, given }: Resolved<typeof evaluationOptions>,
  logger: Logger,
): Promise<Translated & { isRaw: boolean }> {
  const name = models.join(' + ');
  const weights = values.ensemble ? weightsOf(values) : [1];
  const pool = new InferencePool(values, logger);
  try {
    const model = await pool.load(models, given);
    if (sideCount(model.architecture) === 1)
      throw new Error(`${name} is a language model: use graphgroup score`);
    const { options, architecture, vocabularies } = model;
    if (isDirectionGuessed(files, values)) await requireDirection(files, model);
    const run = { ...options, models, architecture, vocabularies };
    for (const note of idleNotes(ownEvaluationOptions, values, run)) logger.info(note);
    logger.info(
      `Translating ${withCommas(sources.length)} lines with ${name}: ` +
        `beam-size ${options['beam-size']}, normalize ${options.normalize}`,
    );
    const unusable = new UnusableLines(logger);
    const texts: string[] = [];
    const translator = new TextTranslator(model, weights, logger);
    const encoded = encodeInput(asOneGroup(sources), model, options, logger, (each) =>
      translator.encode(each),
    );
    for await (const { inputs, lines } of encoded) {
      const results = await translator.search(lines);
      translator.checkForLoss(inputs, results);
      unusable.record(results);
      for (const result of results) texts.push(result instanceof Error ? '' : result[0].text);
    }
    translator.lost.report();
    return {
      model: name,
      untranslated: unusable.count,
      lines: texts,
      isRaw: vocabularies[1].isRaw,
    };
  } finally {
    await pool.close();
  }
}

async function* asOneGroup<T>(items: T[]): AsyncGenerator<T[]> {
  yield items;
}

/** `auto` chooses as validation does for the metric bleu. */
function chooseTokenization(
  { tokenize }: Options,
  isRaw: boolean,
  references: string[],
  logger: Logger,
): Tokenization {
  const suited = isRaw ? tokenizationFor(references) : 'none';
  const unspaced = 'The references have no spaces between words';
  if (tokenize !== 'auto') {
    if (['zh', 'char'].includes(suited) && !['zh', 'char'].includes(tokenize))
      logger.warn(`${unspaced}, so BLEU with --tokenize ${tokenize} says little. Use ${suited}`);
    return tokenize;
  }
  if (suited !== '13a') {
    const reason = isRaw ? unspaced : 'The target vocabulary is for tokenised text';
    logger.info(`${reason}, so BLEU uses --tokenize ${suited}`);
  }
  return suited;
}

/** `keep` is given each file of the option `translations`, as soon as its lines are ready. */
export async function evaluate(
  options: Resolved<typeof evaluationOptions>,
  keep: (file: string, lines: string[]) => Promise<void>,
  logger: Logger,
): Promise<Evaluation> {
  const { values } = options;
  const systems = systemsOf(options);
  const testSet = await readTestSet(values, logger);
  const { references } = testSet;
  const translated: Awaited<ReturnType<typeof translateWith>>[] = [];
  for (const [i, models] of systems.entries()) {
    translated.push(await translateWith(models, testSet, options, logger));
    if (values.translations[i]) await keep(values.translations[i], translated[i].lines);
  }
  const isRaw = translated.some((system) => system.isRaw);
  const tokenization = chooseTokenization(values, isRaw, references.flat(), logger);
  return scoreTranslations(translated, references, tokenization);
}
