import type { Logger } from 'pino';
import { chooseBackend } from '../backends/options.js';
import { silentLogger } from '../common/logger.js';
import { withCommas } from '../common/numbers.js';
import { type Resolved, resolveOptions } from '../config/resolve.js';
import { textModelSource } from '../translation/inference.js';
import { AsyncGraphGroup } from './async-graph-group.js';
import { type TrainingOptions, trainingOptions } from './options.js';
import { deviceCount, prepare, startingState } from './prepare.js';
import { Run, type TrainingResult } from './run.js';
import { Scheduler } from './scheduler.js';
import { SyncGraphGroup } from './sync-graph-group.js';

/** The options of `graphgroup train`, under the same names. `config` lists YAML files of more. */
export type TrainerOptions = Partial<TrainingOptions>;

/** Trains a model, or resumes the one that the option `model` names. */
export class Trainer {
  readonly #options: Resolved<typeof trainingOptions>;
  readonly #logger: Logger;

  /** Throws if an option is unknown or has an impossible value. Logs nothing without a logger. */
  constructor(options: TrainerOptions, { logger }: { logger?: Logger } = {}) {
    this.#options = resolveOptions(trainingOptions, options);
    this.#logger = logger ?? silentLogger();
  }

  /** Resolves when the model is saved and all threads have stopped. */
  async train(): Promise<TrainingResult> {
    const logger = this.#logger;
    const preparation = await prepare(this.#options, logger);
    const { options, progress, checkpoint } = preparation;
    const scheduler = new Scheduler(options, progress, logger);

    const [backend, devices] = [chooseBackend(options, logger), deviceCount(options)];
    const setup = { options, model: textModelSource(options), backend, devices, logger };
    const group = options['sync-sgd'] ? new SyncGraphGroup(setup) : new AsyncGraphGroup(setup);
    group.setScheduler(scheduler);
    const missing = group.load(await startingState(preparation, group.layout, logger));
    if (checkpoint && missing.length > 0) {
      logger.warn(`The checkpoint has no ${missing.join(', ')}: that state starts afresh`);
    }
    const parameters = group.layout.slots.reduce((total, { begin, end }) => total + end - begin, 0);
    logger.info(`Parameters: ${withCommas(parameters)}. Devices: ${devices}, ${group.describe()}`);

    try {
      await group.init();
      return await new Run(preparation, group, scheduler, logger).toEnd();
    } finally {
      await group.finalize();
    }
  }
}
