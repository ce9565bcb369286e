import { withMemoryAdvice } from '../../backends/out-of-memory.js';
import { range, sum } from '../../common/numbers.js';
import { deriveSeed } from '../../common/random.js';
import { Stopwatch } from '../../common/stopwatch.js';
import type { Batch } from '../../data/batch.js';
import type { NamedArrays } from '../../io/npz.js';
import { Layout } from '../../models/layout.js';
import { Optimizer } from '../../optimizers/optimizer.js';
import type { DevicePool } from '../../replicas/device-pool.js';
import { mapOnWorkers } from '../../threadpool/pool.js';
import { JobReports } from '../logging/job-reports.js';
import { Phase } from '../logging/profile.js';
import { Cluster } from '../ranks/cluster-runtime.js';
import type { Leader } from '../ranks/leader.js';
import type { PlannedUpdate, Scheduler } from '../schedule/scheduler.js';
import { type SharedParameters, smoothedOf } from '../shards/shards.js';
import { Machine, type Machinery, type MachineSetup } from '../workers/local-runtime.js';
import { cutIntoJobs, type Job, type Push, suspectLines, totalCost } from './jobs.js';

export interface GraphGroupSetup extends MachineSetup {
  /** If this process is the first of several MPI ranks. */
  leader?: Leader;
}

/** All that a graph group needs to go on from where it was. */
export interface GroupState {
  weights: Float32Array;
  /** The weights for validation and use: their moving average, where one is kept. */
  smoothed: Float32Array;
  optimizer: NamedArrays;
}

/** An update whose jobs have been handed out, until it is in the weights. */
export interface OpenUpdate {
  /** Counted from the start of the group. */
  index: number;
  plan: PlannedUpdate;
  jobs: number;
  pushes: (Push & { job: Job })[];
}

/** What both graph groups have: shards, devices and optimizer. They differ in how jobs are run. */
export abstract class GraphGroup {
  readonly layout: Layout;
  readonly shared: SharedParameters;
  /** Those of all ranks. */
  readonly devices: number;
  /** Where the time of all threads has gone. */
  readonly stopwatch = new Stopwatch();
  readonly reports: JobReports;
  protected readonly machinery: Machinery;
  private readonly optimizer: Optimizer;
  private scheduler!: Scheduler;
  private batches: Batch[] = [];
  private updatesOpened = 0;
  /** Whether some shards may have an update that others lack. */
  private isHalfUpdated = false;
  /** A job whose cost was finite, in the last update that was. */
  private soundJob?: Job;
  private wasSound = true;

  /** The jobs that an update is cut into. */
  abstract readonly jobsPerUpdate: number;
  protected abstract readonly lookahead: number;
  /** Starts an update's jobs, and resolves when the group is ready for the next update's. */
  protected abstract execute(update: OpenUpdate, jobs: Job[]): Promise<void>;
  /** Resolves when every update that was handed out is in the weights. */
  abstract drain(): Promise<void>;
  /** The mode and its settings, for the log. */
  abstract describe(): string;

  constructor(readonly setup: GraphGroupSetup) {
    const { options, leader } = setup;
    this.reports = new JobReports(setup.logger, this.stopwatch);
    this.layout = new Layout(setup.model.parameters);
    this.optimizer = new Optimizer(options, this.layout);
    const parts = [setup, this.optimizer, this.stopwatch] as const;
    this.machinery = leader ? new Cluster(leader, ...parts) : new Machine(...parts);
    this.shared = this.machinery.shared;
    this.devices = this.machinery.devices;
  }

  /** Whether it has taken over the pools that `init` was given. */
  get hasWorkers(): boolean {
    return this.machinery.hasWorkers;
  }

  setScheduler(scheduler: Scheduler): void {
    this.scheduler = scheduler;
  }

  /** Sets the weights and the optimizer, before any update. Returns the arrays that were missing. */
  load({ weights, smoothed, optimizer }: GroupState): string[] {
    this.shared.weights.set(weights);
    return this.optimizer.load(optimizer, smoothed);
  }

  /** Starts the threads, and resolves when every device has built its model. */
  init(pools?: DevicePool[]): Promise<void> {
    return this.machinery.start(pools);
  }

  /** The bytes of working memory that a device needs for the gradient of each slice. */
  async collectStats(slices: unknown[]): Promise<number[]> {
    await this.drain();
    return this.untilWhole((devices) =>
      mapOnWorkers(devices, slices, (device, slice) =>
        this.machinery.attempt(device, 'peakBytes', slice),
      ),
    );
  }

  /** The bytes that the fullest GPU has left. Only the cuda backend can tell. */
  async freeBytes(): Promise<number> {
    if (this.setup.backend !== 'cuda') return Infinity;
    return Math.min(
      ...((await this.untilWhole((devices) => this.onEach(devices, 'freeBytes'))) as number[]),
    );
  }

  /** Takes one mini-batch, and hands out an update when it has `optimizer-delay` of them. */
  async update(batch: Batch): Promise<void> {
    const untrained = this.scheduler.countBatch(batch);
    if (untrained) this.batches.push(untrained);
    if (this.batches.length === this.setup.options['optimizer-delay']) await this.flush();
  }

  /** Whether no batch is waiting for the rest of its update. */
  get isBetweenUpdates(): boolean {
    return this.batches.length === 0;
  }

  /** Hands out the batches that are waiting as an update, however few they are. */
  async flush(): Promise<void> {
    if (this.isBetweenUpdates) return;
    const batches = this.batches.splice(0);
    const plan = this.scheduler.planUpdate(sum(batches.map(({ labels }) => labels)));
    const seed = deriveSeed(plan.seed, 'dropout');
    const jobs = this.stopwatch.time(Phase.data, () =>
      cutIntoJobs(batches, this.jobsPerUpdate, seed, plan.firstBatch),
    );
    await this.execute({ index: this.updatesOpened++, plan, jobs: jobs.length, pushes: [] }, jobs);
  }

  /** Forgets the batches that are waiting, so that a resumed run makes their update whole. */
  async putBack(): Promise<void> {
    await this.drain();
    this.batches = [];
    this.scheduler.rollBack();
  }

  /** The model's answers, from all devices, with the smoothed weights of all updates so far. */
  async evaluate<Query, Answer>(queries: Query[], signal?: AbortSignal): Promise<Answer[]> {
    await this.drain();
    const askAll = (): Promise<unknown[]> =>
      this.untilWhole(async (devices) => {
        await this.machinery.prepareEvaluation();
        await this.onEach(devices, 'fetchForEvaluation');
        return mapOnWorkers(devices, queries, async (device, query) =>
          signal?.aborted ? undefined : this.machinery.attempt(device, 'answer', query),
        );
      });
    const answers = await withMemoryAdvice(
      'validating',
      'Lower valid-mini-batch or beam-size',
      askAll,
    );
    signal?.throwIfAborted();
    return answers as Answer[];
  }

  /** Whether the weights still give a finite cost on data that did. If so, a NaN was the data's fault. */
  async isSound(): Promise<boolean> {
    await this.drain();
    const job = this.soundJob;
    if (!job) return !this.scheduler.isDiverging;
    const [isFinite] = await this.untilWhole(async () => [
      await this.machinery.attempt(0, 'hasFiniteCost', job),
    ]);
    return (this.wasSound = isFinite);
  }

  /**
   * Lends `write` the state after all updates so far. Copies would be five times the model's size, so
   * these are the arrays themselves: to be read only, and only until it resolves.
   */
  async save<T>(write: (state: GroupState) => T | Promise<T>): Promise<T> {
    await this.drain();
    return write(await this.state());
  }

  /**
   * After any failure: the same for the updates that did reach the weights, to which it sets the
   * scheduler back. Throws if there is no sound state. The group cannot train afterwards.
   */
  async salvage(write: (state: GroupState) => Promise<void>): Promise<void> {
    // Without workers, only the updates so far can tell.
    const isSound = await this.isSound().catch(() => this.wasSound && !this.scheduler.isDiverging);
    if (this.isHalfUpdated) throw new Error('an update is only half in the weights');
    if (!isSound) throw new Error('the weights give no finite cost');
    this.scheduler.rollBack();
    await write(await this.state());
  }

  /** Stops every thread at once. Updates that were not drained are lost. */
  finalize(): Promise<void> {
    return this.machinery.stop();
  }

  /** Runs the optimizer on an update that has all its pushes. Updates must come in order. */
  protected async applyUpdate({ index, plan, pushes }: OpenUpdate): Promise<void> {
    const cost = totalCost(pushes.map((push) => push.cost));
    const gradientNorm = Math.sqrt(await this.machinery.sumOfSquares(index));
    const skipped = !Number.isFinite(gradientNorm + cost.sum);
    const staleness = pushes.map((push) => push.staleness);
    const facts = {
      ...plan,
      gradientNorm,
      labels: cost.labels,
      staleness: sum(staleness) / pushes.length,
    };
    this.isHalfUpdated = true;
    const resets = plan.resetsOptimizer ? this.optimizer.reset() : undefined;
    const settings = skipped ? undefined : this.optimizer.nextStep(facts, this.lookahead);
    await this.machinery.apply({ update: index, settings, resets });
    this.isHalfUpdated = false;
    if (!skipped) this.soundJob = pushes[0].job;
    this.scheduler.coverage.markTrained(pushes.map(({ job }) => job));
    this.scheduler.report(
      { cost, gradientNorm, staleness, skipped },
      skipped ? suspectLines(pushes) : [],
    );
  }

  protected recover(): Promise<void> {
    return this.machinery.recover(this.updatesOpened);
  }

  /** Runs `work` on the devices, and again from its start whenever one of them has failed in it. */
  protected async untilWhole<T>(
    work: (devices: number[]) => Promise<(T | undefined)[]>,
  ): Promise<T[]> {
    for (;;) {
      const results = await work(range(this.devices));
      if (!this.machinery.isBroken) return results as T[];
      await this.recover();
    }
  }

  private onEach(devices: number[], task: 'freeBytes' | 'fetchForEvaluation'): Promise<unknown[]> {
    return Promise.all(devices.map((device) => this.machinery.attempt(device, task, undefined)));
  }

  private async state(): Promise<GroupState> {
    await this.machinery.collect();
    return {
      weights: this.shared.weights,
      smoothed: smoothedOf(this.shared),
      optimizer: this.optimizer.savedArrays(),
    };
  }
}
