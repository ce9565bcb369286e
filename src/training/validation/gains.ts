// What fine-tuning has gained, for the end of the log.
import { existsSync } from 'node:fs';
import type { Logger } from 'pino';
import { significant } from '../../common/numbers.js';
import { bestPath } from '../checkpoint/paths.js';
import type { TrainingOptions } from '../options/all.js';
import type { Progress } from '../schedule/progress.js';

/** `metrics` are those that have a best value. The first decides which file is recommended. */
export function logGains(
  metrics: string[],
  { validators, 'validation-start': starts }: Progress,
  options: TrainingOptions,
  logger: Logger,
): void {
  const isTuned = options['pretrained-model'] || metrics.some((metric) => metric in starts);
  if (!isTuned || metrics.length === 0) return;
  const isUnbeaten = (metric: string): boolean =>
    validators[metric]['last-best'] === starts[metric];
  for (const metric of metrics) {
    const best = significant(validators[metric]['last-best']);
    if (isUnbeaten(metric))
      logger.info(`Fine-tuning has not improved ${metric}: the best is still the start, ${best}`);
    else if (metric in starts)
      logger.info(
        `Fine-tuning has improved ${metric} from ${significant(starts[metric])} at the start to ${best} at best`,
      );
    else logger.info(`The best ${metric} is ${best}. The start has no score to compare it with`);
  }

  const [first] = metrics;
  const file = bestPath(options.model, first);
  if (!options['keep-best'] || !existsSync(file))
    logger.info(`${options.model} is the last model. Only a run with keep-best saves the best one`);
  else if (isUnbeaten(first))
    logger.warn(
      `The model to use is ${file}. It is the starting model, since none beat its ${first}`,
    );
  else logger.info(`The model to use is ${file}, the best by ${first}`);
}
