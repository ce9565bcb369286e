import { flag, path } from '../../config/option.js';
import { fittingOptions } from '../../models/options.js';

export const checkpointOptions = {
  model: path('model.npz', 'Where the model is saved. If it exists, training resumes from it', {
    alias: 'm',
  }),
  'model-module': path(
    '',
    'Train the tfjs model that this JavaScript module exports, instead of a Transformer',
    { own: true },
  ),
  'pretrained-model': path(
    '',
    'Start from the tensors that this model has, and from its architecture and vocabularies where no option says otherwise',
  ),
  overwrite: flag(false, 'Keep only the latest model, not also a model.iterN.npz for each save'),
  'overwrite-checkpoint': flag(true, 'If false, each model.iterN.npz can be resumed from too'),
  'no-reload': flag(false, 'Start afresh even if the model exists'),
  'no-optimizer-reload': flag(false, 'Resume from the model alone, without its optimizer file'),
  'no-restore-corpus': flag(false, 'Resume at the start of the epoch'),
  'ignore-model-config': flag(
    false,
    'Take the architecture from the options, not from the resumed or pretrained model',
  ),
  ...fittingOptions,
};
