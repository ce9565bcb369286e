// Puts a run together: devices, task, starting state, runtime, scheduler and graph group, in that order.
import { randomInt } from 'node:crypto';
import type { Logger } from 'pino';
import { sum, withCommas } from '../common/numbers.js';
import type { Resolved } from '../config/resolve.js';
import type { TrainingData } from '../models/custom/tensor-data.js';
import { openModel } from '../models/formats/open.js';
import type { ModelFile } from '../models/model-file.js';
import { withFrozen } from '../optimizers/parameter-groups.js';
import { allEnded } from '../replicas/recovery.js';
import { loadHooks, type ValidationHook } from '../validation/hooks.js';
import { carryOver } from './checkpoint/carry-over.js';
import { readCheckpoint } from './checkpoint/read.js';
import { RunFiles, stateOf } from './checkpoint/write.js';
import type { Emit, TrainingResult } from './events.js';
import { AsyncGraphGroup } from './graph-group/async-graph-group.js';
import {
  asyncSettings,
  isAsync,
  needsDataThread,
  syncSettings,
  type Topology,
} from './graph-group/settings.js';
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
import type { Fitting } from './tasks/fitting.js';
import { takeTensors } from './tasks/pretrained.js';
import type { Origin, Task } from './tasks/task.js';
import { textTask } from './tasks/text.js';
import { TrainingRun } from './training-loop.js';
import { trainingHardware } from './workers/hardware.js';
import { LocalDevices, type RuntimeSetup } from './workers/local-devices.js';
import { LocalRuntime, withLoadingAdvice } from './workers/local-runtime.js';

export interface RunRequest {
  options: Resolved<typeof trainingOptions>;
  data?: TrainingData;
  validationData?: TrainingData;
  /** The model that was given to `fit`, with its data. */
  fitting?: Fitting;
  hooks: Record<string, ValidationHook>;
  logger: Logger;
  emit: Emit;
  signal: AbortSignal;
  /** If this process is the first of several MPI ranks. */
  leader?: Leader;
}

/** Whether the run neither resumes nor saves a model. */
export function isInMemory({ fitting, options }: Pick<RunRequest, 'fitting' | 'options'>): boolean {
  return fitting !== undefined && options.given.model === undefined;
}

/** What is to be closed, last first, when the run ends or fails to start. */
type Closers = { close(): unknown }[];

/** The caller has claimed the model. */
export async function setUpAndTrain(request: RunRequest): Promise<TrainingResult> {
  const closers: Closers = [];
  try {
    const run = await setUp(request, closers);
    return run instanceof TrainingRun ? await run.toEnd() : run;
  } finally {
    for (const each of closers.toReversed()) await each.close();
  }
}

/**
 * Gives a result in the place of a run if the signal comes while the corpus is being read.
 * No closure that is made here may outlive the call: it would keep the checkpoint's arrays from being freed.
 */
async function setUp(request: RunRequest, closers: Closers): Promise<TrainingRun | TrainingResult> {
  const { logger, emit, signal, leader } = request;
  const { values, given } = request.options;
  const hooks = await loadHooks(request.hooks, values['valid-hooks']);
  const local = new LocalDevices(
    values,
    trainingHardware(values, logger),
    logger,
    leader?.shareOf(0),
  );
  closers.push(local.pool);
  await leader?.equip(local.equipment);

  const origin = isInMemory(request)
    ? { pretrained: await openPretrained(values) }
    : await readOrigin(values);
  const progress = startingProgress(origin, values, logger);
  if (request.fitting && !origin.checkpoint?.progress) progress.epochs = request.fitting.firstEpoch;
  // The devices of other ranks are counted once they have the model.
  const alone = {
    devices: local.pool.devices.length,
    hasGpus: local.hardware.gpus.length > 0,
    hasRanks: !!leader,
  };
  const task = await openTask(request, origin, progress, local, alone).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  if (!task) {
    const nothing = { metrics: {}, scores: {}, best: {}, failures: [] };
    return { updates: progress.batches, ...nothing, reason: 'signal', interrupted: true };
  }
  closers.push(task.data);

  const { options } = task;
  const parameters = withFrozen(task.model.parameters, options['parameter-groups']);
  const setup = await local.allocate(options, { ...task.model, parameters }, leader?.world);
  const followers = leader?.followers ?? [];
  const counts = await allEnded(followers.map((each) => each.allocate(options, parameters)));
  const devices = alone.devices + sum(counts);
  const topology = { ...alone, devices };
  const settings = options['sync-sgd']
    ? syncSettings(options, topology)
    : asyncSettings(options, topology);
  const isAllPretrained = parameters.every(({ name }) => origin.pretrained?.tensors.has(name));
  const idle = idleOptions(options, given, {
    resumes: origin.checkpoint !== undefined,
    isAllPretrained,
    metrics: task.validators?.metrics ?? [],
    hooks: hooks.map(({ name }) => name),
    gpus: local.hardware.gpus.length,
    canBeLate: isAsync(settings) && settings.canBeLate,
  });
  for (const note of idle) logger.info(note);
  loadState(setup, task, progress, origin, logger);
  if (origin.pretrained && !isAllPretrained)
    logger.info(
      `With its fresh tensors, the starting model may be far worse than ${origin.pretrained.path}`,
    );

  const count = sum(setup.layout.slots.map(({ begin, end }) => end - begin));
  logger.info(`Parameters: ${withCommas(count)}. Devices: ${devices}, ${settings.description}`);
  const [byMuon, byAdam] = [setup.optimizer.countOf('muon'), setup.optimizer.countOf('adam')];
  if (byMuon > 0 || options.optimizer === 'muon')
    logger.info(`Muon trains ${byMuon} hidden matrices, and Adam ${byAdam} other tensors`);
  const runtime = await withLoadingAdvice(setup, async () => {
    const made = leader ? new ClusterRuntime(leader, setup, counts) : new LocalRuntime(setup);
    closers.push(made);
    await made.init();
    return made;
  });

  const trainedAhead = origin.checkpoint?.optimizer.get(TRAINED_AHEAD);
  const scheduler = new Scheduler(
    options,
    progress,
    logger,
    emit,
    new Coverage(trainedAhead),
    task.data,
  );
  const parts = { ...setup, runtime, scheduler, reports: new JobReports(logger, setup.stopwatch) };
  const group = isAsync(settings)
    ? new AsyncGraphGroup(parts, settings)
    : new SyncGraphGroup(parts, settings);
  const config = formatSavedConfig({ ...given, ...task.settled });
  const files = isInMemory(request)
    ? undefined
    : new RunFiles(options, setup.layout, task.writeModel, config);
  const context = { task, progress, group, setup, files, hooks, logger, emit, signal };
  const hasOtherWeights = Boolean(origin.checkpoint ?? origin.pretrained);
  return new TrainingRun({ ...context, hasOtherWeights }, scheduler);
}

async function readOrigin(options: TrainingOptions): Promise<Origin> {
  const checkpoint = await readCheckpoint(options);
  return { checkpoint, pretrained: checkpoint ? undefined : await openPretrained(options) };
}

async function openPretrained({
  'pretrained-model': path,
}: TrainingOptions): Promise<ModelFile | undefined> {
  return path ? openModel(path) : undefined;
}

function startingProgress(
  { checkpoint, pretrained }: Origin,
  options: TrainingOptions,
  logger: Logger,
): Progress {
  const progress = checkpoint?.progress ?? freshProgress();
  // Its score is the first best, which training has to beat.
  if (pretrained) progress['validation-due'] = true;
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
  request: RunRequest,
  origin: Origin,
  { seed, position }: Progress,
  { pool }: LocalDevices,
  topology: Topology,
): Promise<Task> {
  const { options, logger, signal } = request;
  if (!options.values['model-module']) {
    const isLocal = !needsDataThread(options.values, topology);
    return textTask(options, origin, { position, signal, isLocal }, logger);
  }
  // Only a custom model needs tfjs on this thread.
  const { customTask } = await import('./tasks/custom.js');
  const task = await customTask(request, origin.checkpoint, seed, pool);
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
  optimizer.load(task.initialOptimizer?.(layout) ?? new Map(), weights);
}
