// Puts a run together: devices, task, starting state, runtime, scheduler and graph group, in that order.
import { randomInt } from 'node:crypto';
import type { Logger } from 'pino';
import { chooseHardware } from '../backends/choose.js';
import { sum, withCommas } from '../common/numbers.js';
import type { Resolved } from '../config/resolve.js';
import type { TrainingData } from '../models/custom/tensor-data.js';
import { readModelFile } from '../models/model-file.js';
import type { ParameterSpec } from '../models/model.js';
import { withFrozen } from '../optimizers/parameter-groups.js';
import { loadHooks, type ValidationHook } from '../validation/hooks.js';
import { carryOver } from './checkpoint/carry-over.js';
import { readCheckpoint } from './checkpoint/read.js';
import { RunFiles, stateOf } from './checkpoint/write.js';
import type { Emit, TrainingResult } from './events.js';
import { AsyncGraphGroup } from './graph-group/async-graph-group.js';
import { asyncSettings, isAsync, syncSettings } from './graph-group/settings.js';
import { SyncGraphGroup } from './graph-group/sync-graph-group.js';
import { logHeader } from './logging/header.js';
import { JobReports } from './logging/job-reports.js';
import { formatSavedConfig, type trainingOptions, type TrainingOptions } from './options/all.js';
import { idleOptions } from './options/idle.js';
import { ClusterRuntime } from './ranks/cluster-runtime.js';
import type { Leader } from './ranks/leader.js';
import { Coverage, TRAINED_AHEAD } from './schedule/coverage.js';
import { freshProgress, type Progress } from './schedule/progress.js';
import { Scheduler } from './schedule/scheduler.js';
import { takeTensors } from './tasks/pretrained.js';
import type { Origin, Task } from './tasks/task.js';
import { textTask } from './tasks/text.js';
import { stoppedResult, TrainingRun, withTrainingAdvice } from './training-loop.js';
import { LocalDevices, type RuntimeSetup } from './workers/local-devices.js';
import { LocalRuntime, withLoadingAdvice } from './workers/local-runtime.js';

export interface RunRequest {
  options: Resolved<typeof trainingOptions>;
  data?: TrainingData;
  hooks: Record<string, ValidationHook>;
  logger: Logger;
  emit: Emit;
  signal: AbortSignal;
  /** If this process is the first of several MPI ranks. */
  leader?: Leader;
}

/** Names something to be closed when the run ends, or fails to start. */
type Defer = (close: () => unknown) => void;

/** The caller has claimed the model. */
export async function setUpAndTrain(request: RunRequest): Promise<TrainingResult> {
  const closers: Parameters<Defer>[0][] = [];
  try {
    const run = await setUp(request, (close) => closers.unshift(close));
    return run instanceof TrainingRun ? await run.toEnd() : run;
  } finally {
    for (const close of closers) await close();
  }
}

/**
 * Gives a result in the place of a run if the signal comes while the corpus is being read.
 * No closure here may use `origin`: all share one scope, so a deferred one would keep its arrays for the whole run.
 */
async function setUp(request: RunRequest, defer: Defer): Promise<TrainingRun | TrainingResult> {
  const { logger, emit, signal, leader } = request;
  const { values, given } = request.options;
  const hooks = await loadHooks(request.hooks, values['valid-hooks']);
  const local = new LocalDevices(
    values,
    chooseHardware(values, logger),
    logger,
    leader?.shareOf(0),
  );
  defer(() => local.pool.close());
  await leader?.equip(local.equipment);

  const origin = await readOrigin(values);
  const progress = startingProgress(origin, values, logger);
  const task = await openTask(request, origin, progress, local).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  if (!task) return stoppedResult(progress.batches);
  defer(() => task.data.close());

  const { options } = task;
  const parameters = withFrozen(task.model.parameters, options['parameter-groups']);
  const setup = await local.allocate(options, { ...task.model, parameters }, leader?.world);
  const own = local.pool.devices.length;
  const devices = own + sum((await leader?.allocate(options, parameters)) ?? []);
  const idle = idleOptions(options, given, {
    resumes: origin.checkpoint !== undefined,
    isAllPretrained: isAllPretrained(parameters, origin),
    metrics: task.validators?.metrics ?? [],
    hooks: hooks.map(({ name }) => name),
    gpus: local.hardware.gpus.length,
    devices,
  });
  for (const note of idle) logger.info(note);
  loadState(setup, task, progress, origin, logger);

  const topology = { devices, hasGpus: local.hardware.gpus.length > 0, hasRanks: !!leader };
  const settings = options['sync-sgd']
    ? syncSettings(options, topology)
    : asyncSettings(options, topology);
  const count = sum(setup.layout.slots.map(({ begin, end }) => end - begin));
  logger.info(`Parameters: ${withCommas(count)}. Devices: ${devices}, ${settings.description}`);
  const runtime = await withLoadingAdvice(setup, async () => {
    const made = leader ? await ClusterRuntime.create(leader, setup) : new LocalRuntime(setup);
    defer(() => made.close());
    await made.init();
    return made;
  });

  const trainedAhead = origin.checkpoint?.optimizer.get(TRAINED_AHEAD);
  const scheduler = new Scheduler(options, progress, logger, emit, new Coverage(trainedAhead));
  scheduler.epochSize = task.data.size;
  const parts = { ...setup, runtime, scheduler, reports: new JobReports(logger, setup.stopwatch) };
  const group = isAsync(settings)
    ? new AsyncGraphGroup(parts, settings)
    : new SyncGraphGroup(parts, settings);
  const fit = await withTrainingAdvice(task, async () => task.fit?.(group, setup));
  const config = formatSavedConfig({ ...given, ...task.settled });
  const files = new RunFiles(options, setup.layout, task.writeModel, config);
  const context = { task, progress, scheduler, group, setup, fit, files, hooks };
  return new TrainingRun({ ...context, logger, emit, signal });
}

async function readOrigin(options: TrainingOptions): Promise<Origin> {
  const checkpoint = await readCheckpoint(options);
  const path = options['pretrained-model'];
  return { checkpoint, pretrained: path && !checkpoint ? await readModelFile(path) : undefined };
}

function isAllPretrained(parameters: ParameterSpec[], { pretrained }: Origin): boolean {
  return parameters.every(({ name }) => pretrained?.tensors.has(name));
}

function startingProgress(
  { checkpoint }: Origin,
  options: TrainingOptions,
  logger: Logger,
): Progress {
  const progress = checkpoint?.progress ?? freshProgress();
  if (options['no-restore-corpus'])
    Object.assign(progress, { samples: 0, 'batches-epoch': 0, position: '' });
  if (options['valid-reset-stalled'] || options['valid-reset-all']) progress['stalled-max'] = 0;
  if (options.seed && progress.seed && options.seed !== progress.seed && progress.samples > 0) {
    logger.info(`No effect from seed: the rest of the epoch needs the run's own, ${progress.seed}`);
  } else {
    progress.seed = options.seed || progress.seed || randomInt(1, 2 ** 31);
  }
  return progress;
}

async function openTask(
  { options, data, logger, signal }: RunRequest,
  origin: Origin,
  { seed, position }: Progress,
  { pool }: LocalDevices,
): Promise<Task> {
  if (!options.values['model-module'])
    return textTask(options, origin, { position, signal }, logger);
  // Only a custom model needs tfjs on this thread.
  const { customTask } = await import('./tasks/custom.js');
  const task = await customTask(options, origin.checkpoint, { data, seed }, pool, logger);
  logHeader(task.options, logger);
  return task;
}

/** Fills the arrays from the checkpoint, or else with random weights and those of a pretrained model. */
function loadState(
  { layout, shared, optimizer }: RuntimeSetup,
  task: Task,
  progress: Progress,
  { checkpoint, pretrained }: Origin,
  logger: Logger,
): void {
  const { options, initialTensors } = task;
  if (checkpoint) {
    logger.info(`Resuming ${options.model} after ${progress.batches} updates`);
    const carried = carryOver(checkpoint, task, layout, logger);
    const state = stateOf(carried, layout, (message) => logger.warn(message));
    shared.weights.set(state.weights);
    const missing = optimizer.load(state.optimizer, state.smoothed);
    if (missing.length > 0 && !options['no-optimizer-reload'])
      logger.warn(`The checkpoint has no ${missing.join(', ')}: that state starts afresh`);
    return;
  }
  const weights = layout.initialWeights(progress.seed);
  if (initialTensors) layout.copyArrays(initialTensors, weights, 'the model');
  if (pretrained) takeTensors(pretrained, layout, weights, logger);
  shared.weights.set(weights);
  optimizer.load(new Map(), weights);
}
