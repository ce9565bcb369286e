import type { Circumstances, IdleRule } from '../config/idle.js';
import { flag, list, path } from '../config/option.js';

type Rule = IdleRule<Circumstances & { model: string }>;

export const resumed: Rule = (run) => run.resumes && `training resumes from ${run.model}`;
export const notResumed: Rule = (run) => !run.resumes && 'no checkpoint is resumed';

export const fittingOptions = {
  'ignore-model-vocabs': flag(
    false,
    'Accept other vocabularies than the model was trained with. The word with id N gets the weights of the old word N',
    { own: true },
  ),
};

export const averagingOptions = {
  model: list(path('', 'The model files to average, such as the last five saves', { alias: 'm' })),
  output: path('', 'Where their average is saved', { alias: 'o' }),
  ...fittingOptions,
};
