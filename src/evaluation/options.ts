import { filterKeys } from '../common/records.js';
import { type IdleRule, idleWhen, noEffectNotes } from '../config/idle.js';
import { type AdaptedConfig, choice, flag, list, parseBoolean, path } from '../config/option.js';
import { configOptions, type Raw } from '../config/resolve.js';
import { languageOptions } from '../data/options.js';
import { architectureOptions } from '../models/transformer/options.js';
import { ownTranslationOptions } from '../translation/options.js';
import { type Tokenization, TOKENIZERS } from '../validation/tokenize.js';

/** They say what translate reads and prints, and not how a model translates. */
const FOR_TRANSLATE = [
  'input',
  'force-decode',
  'n-best',
  'alignment',
  'word-scores',
  'no-spm-decode',
  'input-types',
] as const;

const isForTranslate = (name: string): boolean => FOR_TRANSLATE.some((each) => each === name);

/** Lets evaluate take a config that was written for translate, such as model.npz.decoder.yml. */
function fromTranslateConfig(config: Raw, flags: Raw): AdaptedConfig | undefined {
  if (!Object.hasOwn(config, 'models')) return undefined;
  const { length } = [config.models].flat();
  if (
    length > 1 &&
    !flags.models &&
    parseBoolean(flags.ensemble ?? config.ensemble) === undefined
  ) {
    throw new Error(
      `Its ${length} models are an ensemble for translate. Add --ensemble to evaluate them as one, or --ensemble false to compare them`,
    );
  }
  const isEvaluation = Object.hasOwn(config, 'test-sets');
  const idle = Object.keys(config).filter(
    (name) => isForTranslate(name) || (name === 'output' && !isEvaluation),
  );
  const reason = 'in a config with "models", only translate reads it';
  return {
    config: filterKeys(config, (name) => !idle.includes(name)),
    notes: noEffectNotes(idle.map((name) => ({ name, reason }))),
  };
}

const { models: _models, ...translating } = filterKeys(
  ownTranslationOptions,
  (name) => !isForTranslate(name),
) as Omit<typeof ownTranslationOptions, (typeof FOR_TRANSLATE)[number]>;

const noEnsemble: IdleRule<{ ensemble: boolean }> = (run) =>
  !run.ensemble && 'only an ensemble weighs its models';

/** All but the architecture, which each model's file decides. */
export const ownEvaluationOptions = {
  ...configOptions,
  models: list(
    path(
      '',
      'The model: a file, or a folder as it was published. Each further model is compared with the first',
      { alias: 'm', adapt: fromTranslateConfig },
    ),
  ),
  'test-sets': list(
    path('', 'The source text, then one or more files of reference translations. Or one .tmx', {
      alias: 't',
      own: true,
    }),
  ),
  ...languageOptions,
  json: flag(false, 'Print the result as JSON', { own: true }),
  translations: list(path('', 'Keep the translations, in one file for each model', { own: true })),
  tokenize: choice<Tokenization | 'auto'>(
    ['auto', ...(Object.keys(TOKENIZERS) as Tokenization[])],
    'auto',
    'How BLEU finds words, as in sacreBLEU. auto is 13a, but zh for Chinese, char for other scripts without spaces such as Japanese, and none for a model of tokenised text',
    { own: true },
  ),
  ensemble: flag(false, 'Evaluate the models as one ensemble, and compare nothing', { own: true }),
  ...translating,
  ...idleWhen(noEnsemble, { weights: translating.weights }),
};

export const evaluationOptions = { ...ownEvaluationOptions, ...architectureOptions };
