// Whether a LayersModel is trained by the optimizer that it was compiled with, or by that of the options.
import type { Logger } from 'pino';
import type { CompiledOptimizer } from '../../models/custom/optimizer-description.js';
import { type TrainingOptions, trainingOptions } from '../options/all.js';

type Options = Partial<TrainingOptions>;

function choosesOptimizer(options: Options): boolean {
  return options.optimizer !== undefined || options['learn-rate'] !== undefined;
}

function inWords(options: Options): string {
  const rate = options['learn-rate'] ?? trainingOptions['learn-rate'].default;
  return `${options.optimizer ?? trainingOptions.optimizer.default} at the rate ${rate}`;
}

/** The options that the compiled optimizer adds to those `given`. `saved` are those of the run that is resumed. */
export function settleOptimizer(
  { name, options: compiled }: CompiledOptimizer,
  given: Options,
  saved: Options | undefined,
  logger: Logger,
): Options {
  // A run that took the compiled optimizer has saved both options, so this one has had the defaults.
  const keepsDefaults = saved !== undefined && !choosesOptimizer(saved);
  if (choosesOptimizer(given) || keepsDefaults) {
    const isSame = compiled && inWords(compiled) === inWords(given);
    const reason = saved ? 'the run goes on with' : 'the options ask for';
    if (isSame) logger.info(`The optimizer is ${inWords(given)}`);
    else {
      logger.info(
        `No effect from the compiled optimizer, ${compiled ? inWords(compiled) : name}: ` +
          `${reason} ${inWords(given)}. "optimizer" and "learn-rate" change that`,
      );
    }
    return {};
  }
  if (!compiled) {
    throw new Error(
      `The model is compiled with the optimizer ${name}, which graphgroup does not have. ` +
        'Compile it with an optimizer of tf.train, or give the options "optimizer" and "learn-rate"',
    );
  }
  const settled = Object.entries(compiled).filter(([option]) => !(option in given));
  const settings = settled.map(([option, value]) => `${option} ${[value].flat().join(' ')}`);
  logger.info(`Using the compiled optimizer: ${settings.join(', ')}`);
  return Object.fromEntries(settled);
}
