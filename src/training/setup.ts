// One start of a run: it loads what is to be trained, starts the threads, and always stops them again.
import type { Logger } from 'pino';
import { chooseHardware } from '../backends/choose.js';
import { withMemoryAdvice } from '../backends/out-of-memory.js';
import { range, sum, withCommas } from '../common/numbers.js';
import type { Resolved } from '../config/resolve.js';
import type { TrainingData } from '../models/custom/tensor-data.js';
import type { NpyArray } from '../io/npz.js';
import { readModelFile } from '../models/model-file.js';
import { withFrozen } from '../optimizers/parameter-groups.js';
import { loadHooks, type ValidationHook } from '../validation/hooks.js';
import { AsyncGraphGroup } from './graph-group/async-graph-group.js';
import { RunFiles } from './checkpoint/write.js';
import { TRAINED_AHEAD } from './schedule/coverage.js';
import { type DevicePool, spawnDeviceWorker } from '../replicas/device-pool.js';
import { customTask } from './tasks/custom.js';
import { deviceCount } from './workers/devices.js';
import type { Emit } from './events.js';
import type { GraphGroup } from './graph-group/graph-group.js';
import { idleOptions } from './options/idle.js';
import { logHeader } from './logging/header.js';
import { devicesThatFit } from './workers/host-memory.js';
import { formatSavedConfig, type trainingOptions } from './options/all.js';
import type { Progress } from './schedule/progress.js';
import type { Leader } from './ranks/leader.js';
import { readCheckpoint } from './checkpoint/read.js';
import { Run, stoppedResult, type TrainingResult } from './training-loop.js';
import { progressOf, startingState } from './starting-point.js';
import type { Task } from './tasks/task.js';
import { SyncGraphGroup } from './graph-group/sync-graph-group.js';
import { textTask } from './tasks/text.js';

export interface StartSetup {
  options: Resolved<typeof trainingOptions>;
  data?: TrainingData;
  hooks: Record<string, ValidationHook>;
  logger: Logger;
  emit: Emit;
  signal: AbortSignal;
  leader?: Leader;
}

export class Start {
  private workers: DevicePool[] = [];
  private progress?: Progress;
  private task?: Task;
  private group?: GraphGroup;

  constructor(private readonly setup: StartSetup) {}

  /** The caller has claimed the model. */
  async train(): Promise<TrainingResult> {
    const { options, logger, emit, signal } = this.setup;
    try {
      const hooks = await loadHooks(this.setup.hooks, options.values['valid-hooks']);
      const { task, progress, group, trainedAhead } = await this.load(
        hooks.map(({ name }) => name),
      );
      await group.init(this.workers);
      const config = formatSavedConfig({ ...options.given, ...task.settled });
      const files = new RunFiles(task.options, group.layout, task.writeModel, config);
      const run = new Run(
        { task, progress, group, files, hooks, logger, emit, signal },
        trainedAhead,
      );
      const remedy = `${task.memoryRemedy}, and raise optimizer-delay to keep the size of an update`;
      return await withMemoryAdvice('training', remedy, () => run.toEnd());
    } catch (error) {
      // The signal has ended the reading of the corpus.
      if (this.task || !this.progress || !signal.aborted) throw error;
      return stoppedResult(this.progress.batches);
    } finally {
      await this.group?.finalize();
      if (!this.group?.hasWorkers)
        await Promise.all(this.workers.map((worker) => worker.destroy()));
      this.task?.data.close();
    }
  }

  /** A method of its own, so that the checkpoint's arrays are freed once the group has them. */
  private async load(
    hooks: string[],
  ): Promise<{ task: Task; progress: Progress; group: GraphGroup; trainedAhead?: NpyArray }> {
    const { options: resolved, data, logger, signal, leader } = this.setup;
    const hardware = chooseHardware(resolved.values, logger);
    const share = leader?.shareOf(0);
    const wanted = deviceCount(resolved.values, hardware.gpus, share);
    this.workers = range(wanted).map(spawnDeviceWorker);
    await leader?.equip({ ...hardware, devices: wanted });
    const checkpoint = await readCheckpoint(resolved.values);
    const progress = (this.progress = progressOf(checkpoint, resolved.values, logger));
    const path = resolved.values['pretrained-model'];
    const pretrained = path && !checkpoint ? await readModelFile(path) : undefined;
    const origin = { checkpoint, pretrained };
    const task = (this.task = resolved.values['model-module']
      ? await customTask(
          resolved,
          checkpoint,
          { data, seed: progress.seed },
          this.workers[0],
          logger,
        )
      : await textTask(resolved, origin, { position: progress.position, signal }, logger));

    const { options } = task;
    if (options['model-module']) logHeader(options, logger);
    const parameters = withFrozen(task.model.parameters, options['parameter-groups']);
    const workload = { ...hardware, options, parameters, place: leader?.world };
    const devices = devicesThatFit(workload, wanted, share?.ranksOnCores);
    await Promise.all(this.workers.splice(devices).map((worker) => worker.destroy()));
    await leader?.fitToMemory(devices, options, parameters);
    const setup = {
      options,
      model: { ...task.model, parameters },
      ...hardware,
      devices,
      logger,
      leader,
    };
    const group = (this.group = options['sync-sgd']
      ? new SyncGraphGroup(setup)
      : new AsyncGraphGroup(setup));
    const idle = idleOptions(options, resolved.given, {
      resumes: checkpoint !== undefined,
      isAllPretrained: parameters.every(({ name }) => pretrained?.tensors.has(name)),
      metrics: task.validators?.metrics ?? [],
      hooks,
      gpus: hardware.gpus.length,
      devices: group.devices,
    });
    for (const note of idle) logger.info(note);
    const missing = group.load(startingState(task, progress, origin, group.layout, logger));
    if (checkpoint && missing.length > 0 && !options['no-optimizer-reload']) {
      logger.warn(`The checkpoint has no ${missing.join(', ')}: that state starts afresh`);
    }
    const count = sum(group.layout.slots.map(({ begin, end }) => end - begin));
    logger.info(`Parameters: ${withCommas(count)}. Devices: ${group.devices}, ${group.describe()}`);
    return { task, progress, group, trainedAhead: checkpoint?.optimizer.get(TRAINED_AHEAD) };
  }
}
