import { flag, list, path } from '../config/option.js';

export const fittingOptions = {
  'ignore-model-vocabs': flag(
    false,
    'Accept other vocabularies than a model was trained with. Each id keeps its weights',
    { own: true },
  ),
};

export const averagingOptions = {
  model: list(path('', 'The models to average', { alias: 'm' })),
  output: path('', 'Where their average is saved', { alias: 'o' }),
  ...fittingOptions,
};
