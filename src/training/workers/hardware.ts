import type { Logger } from 'pino';
import { chooseHardware, type Hardware } from '../../backends/choose.js';
import type { TrainingOptions } from '../options/all.js';

/** What a run computes on. Every rank asks here, so that all take the model for the same kind. */
export function trainingHardware(options: TrainingOptions, logger: Logger): Hardware {
  const isCustomModel = options['model-module'] !== '';
  return chooseHardware(options, 'training', logger, { isCustomModel });
}
