// `model.fit` and `model.fitDataset`, on graphgroup's workers.
import type { History, LayersModel } from '@tensorflow/tfjs-layers';
import { type Logger, pino } from 'pino';
import { compiledPart } from '../../models/custom/compile-arguments.js';
import type { Signature } from '../../models/custom/layers-batch.js';
import { describeLayers } from '../../models/custom/layers-description.js';
import type { TrainingData } from '../../models/custom/tensor-data.js';
import { launchedPlace } from '../../mpi/launch.js';
import type { TrainingResult } from '../../training/events.js';
import { Trainer, type TrainerExtras, type TrainerOptions } from '../trainer.js';
import {
  checkArguments,
  type DatasetArguments,
  type FitArguments,
  type ModelInput,
} from './arguments.js';
import { FitCallbacks } from './callbacks.js';
import { type FitData, fromDataset, fromTensors } from './data.js';
import { FitSupervisor } from './supervisor.js';
import { UserModel } from './user-model.js';

/** The options of `graphgroup train`, with what a config cannot hold. No file is written without `model`. */
export type FitOptions = TrainerOptions &
  Pick<TrainerExtras, 'logger' | 'hooks'> & { signal?: AbortSignal };

/** tfjs's `History`, and what `Trainer` would have resolved to. */
export type FitHistory = History & { result: TrainingResult };

/** Trains a compiled model as `model.fit(xs, ys, args)` does, and leaves the trained weights in it. */
export async function fit(
  model: LayersModel,
  xs: ModelInput,
  ys: ModelInput,
  args: FitArguments = {},
  options: FitOptions = {},
): Promise<FitHistory> {
  return train(model, 'fit', args, options, (given, signature) =>
    fromTensors(xs, ys, given, signature),
  );
}

/** The same for `model.fitDataset(dataset, args)`. */
export async function fitDataset(
  model: LayersModel,
  dataset: TrainingData,
  args: DatasetArguments = {},
  options: FitOptions = {},
): Promise<FitHistory> {
  return train(model, 'fitDataset', args, options, (given, signature) =>
    fromDataset(dataset, given, signature),
  );
}

/** Warnings go where tfjs's go. */
function consoleLogger(): Logger {
  const write = (line: string): void => console.warn(`graphgroup: ${JSON.parse(line).msg}`);
  return pino({ level: 'warn' }, { write });
}

async function train<Arguments extends FitArguments | DatasetArguments>(
  model: LayersModel,
  method: 'fit' | 'fitDataset',
  unchecked: Arguments,
  { logger = consoleLogger(), hooks, signal, ...options }: FitOptions,
  dataFor: (args: Arguments, signature: Signature) => FitData,
): Promise<FitHistory> {
  if (!model?.layers) throw new Error(`The first argument of ${method} must be a LayersModel`);
  if (!model.optimizer)
    throw new Error(`Compile the model before ${method}, so that it has a loss`);
  if (launchedPlace()) throw new Error(`${method} trains in one process. Under MPI, use Trainer`);
  const args = checkArguments(method, unchecked, logger);
  const compiled = compiledPart(model);
  if (Reflect.get(compiled, 'isTraining')) throw new Error('The model is being trained already');
  const { signature, metrics } = describeLayers(model);
  const data = dataFor(args, signature);
  const callbacks = new FitCallbacks(model, args, data, metrics);

  Reflect.set(compiled, 'isTraining', true);
  try {
    await callbacks.beginTraining();
    const userModel = await UserModel.of(model);
    const supervisor = new FitSupervisor(userModel, callbacks, signal);
    const { epochs = 1, initialEpoch = 0 } = args;
    // A limit of 0 is none, so a run of no epochs starts at the end of one.
    const [first, last] = epochs === 0 ? [1, 1] : [initialEpoch, epochs];
    const fitting = { ...userModel.parts, ...data, supervisor, firstEpoch: first + 1 };
    const trainer = new Trainer(
      { ...options, 'after-epochs': Number.isFinite(last) ? last : 0 },
      { logger, hooks, fitting },
    );
    supervisor.listenTo(trainer);
    const result = await trainer.train({ signal });
    return Object.assign(await callbacks.endTraining(), { result });
  } finally {
    Reflect.set(compiled, 'isTraining', false);
  }
}
