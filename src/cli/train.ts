import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import { defaultsOf, type Raw, type Resolved } from '../config/resolve.js';
import type { TrainerEvents } from '../training/events.js';
import { trainingOptions } from '../training/options/all.js';
import { train } from '../training/train.js';
import type { loggingOptions, signalOptions } from './options.js';
import { withProgressBar } from './progress-bar.js';
import { untilSignal } from './signals.js';
import { catchingStrayErrors } from './stray-errors.js';

export type TrainDeclarations = typeof trainingOptions &
  typeof loggingOptions &
  typeof signalOptions;

/** `graphgroup train`. Returns the exit status. */
export function runTraining(
  resolved: Resolved<TrainDeclarations>,
  logger: Logger,
): Promise<number> {
  // The saved config and the log's header list what `train` gets, in this order. So it gets none of
  // the command line's own options, and a preset only as the options that it stands for.
  const names = Object.keys(trainingOptions).filter(
    (name) => name in resolved.given && name !== 'task',
  );
  const given = Object.fromEntries(names.map((name) => [name, (resolved.given as Raw)[name]]));
  const options = { ...resolved, given, values: { ...defaultsOf(trainingOptions), ...given } };
  const events = new EventEmitter<TrainerEvents>();
  return untilSignal(resolved.values, logger, (interrupting) =>
    catchingStrayErrors(logger, interrupting, (signal) =>
      withProgressBar(events, resolved.values, signal, () =>
        train({ options, hooks: {}, logger, events, signal }),
      ),
    ),
  );
}
