import { existsSync } from 'node:fs';
import { durationOf } from '../../config/duration.js';
import { type Circumstances, type IdleRule, idleWhen } from '../../config/idle.js';
import { flag, path, type Values } from '../../config/option.js';
import { fittingOptions, notResumed, resumed } from '../../models/options.js';

interface Run extends Values<typeof checkpointOptions>, Circumstances {
  'save-freq': string;
}
type Rule = IdleRule<Run>;

const noModelYet: Rule = ({ model }) => !existsSync(model) && `there is no ${model} yet`;
const noSaves: Rule = (run) => durationOf(run['save-freq']).amount === 0 && 'save-freq is 0';
const overwrites: Rule = (run) => run.overwrite && 'overwrite keeps no earlier saves';
const noStoredConfig: Rule = (run) =>
  (!run['pretrained-model'] && notResumed(run)) ||
  (run['model-module'] && 'a custom model stores only its tensors');

export const checkpointOptions = {
  model: path('model.npz', 'Where the model is saved. If it exists, training resumes from it', {
    alias: 'm',
  }),
  'model-module': path('', 'A JavaScript module whose tfjs model is trained, not a Transformer', {
    own: true,
  }),
  'pretrained-model': path(
    '',
    'Fine-tune this model file: start from its weights, and use its architecture and vocabularies unless options say otherwise',
    { idle: [resumed] },
  ),
  overwrite: flag(false, 'Keep only the latest model, not also a model.iterN.npz for each save', {
    idle: [noSaves],
  }),
  'overwrite-checkpoint': flag(true, 'If false, each model.iterN.npz can be resumed from too', {
    idle: [overwrites, noSaves],
  }),
  'no-reload': flag(false, 'Start afresh even if the model exists', { idle: [noModelYet] }),
  ...idleWhen(notResumed, {
    'no-optimizer-reload': flag(false, "On resuming, ignore the optimizer's saved state"),
    'no-restore-corpus': flag(false, 'On resuming, go back to the start of the epoch'),
  }),
  ...idleWhen(noStoredConfig, {
    'ignore-model-config': flag(false, 'Take the architecture from options, not the model file'),
    ...fittingOptions,
  }),
};
