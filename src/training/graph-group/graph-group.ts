import { sum } from '../../common/numbers.js';
import { deriveSeed } from '../../common/random.js';
import type { Batch } from '../../data/batch.js';
import type { ModelSource } from '../../models/model.js';
import type { Optimizer } from '../../optimizers/optimizer.js';
import { allEnded, askDevices, withRecovery } from '../../replicas/recovery.js';
import { totalCost } from '../../replicas/replica.js';
import { release } from '../../threadpool/transfer.js';
import type { TrainedState } from '../checkpoint/write.js';
import type { JobReports } from '../logging/job-reports.js';
import { Phase } from '../logging/profile.js';
import type { PlannedUpdate, Scheduler } from '../schedule/scheduler.js';
import { smoothedOf } from '../shards/shards.js';
import { cutIntoJobs, type Job, type Push, suspectLines } from './jobs.js';
import type { Device, Runtime } from './runtime.js';
import type { GroupSettings } from './settings.js';

/** What a graph group works with. The runtime is started, on the optimizer's arrays. */
export interface GraphGroupParts {
  runtime: Runtime;
  optimizer: Optimizer;
  scheduler: Scheduler;
  reports: JobReports;
  model?: Pick<ModelSource, 'leastExamples'>;
}

/** An update whose jobs have been handed out, until it is in the weights. */
export interface OpenUpdate {
  /** Counted from the start of the group. */
  index: number;
  plan: PlannedUpdate;
  jobs: number;
  pushes: Push[];
}

/** Turns batches into updates of the weights. Its two kinds differ in how they run an update's jobs. */
export abstract class GraphGroup {
  readonly reports: JobReports;
  protected readonly runtime: Runtime;
  private readonly optimizer: Optimizer;
  private readonly scheduler: Scheduler;
  private readonly leastExamples?: number;
  private batches: Batch[] = [];
  private updatesOpened = 0;
  /** Whether some shards may have an update that others lack. */
  private isHalfUpdated = false;
  /** A job whose cost was finite, from the last update that was. */
  private finiteJob?: Job;
  private wasFinite = true;

  /** Starts an update's jobs, and resolves when the group is ready for the next update's. */
  protected abstract execute(update: OpenUpdate, jobs: Job[]): Promise<void>;
  /** Resolves when every update that was handed out is in the weights. */
  abstract drain(): Promise<void>;

  constructor(
    parts: GraphGroupParts,
    readonly settings: GroupSettings,
  ) {
    this.runtime = parts.runtime;
    this.optimizer = parts.optimizer;
    this.scheduler = parts.scheduler;
    this.reports = parts.reports;
    this.leastExamples = parts.model?.leastExamples;
  }

  /** How many there are, on all ranks. */
  get devices(): number {
    return this.runtime.devices.length;
  }

  /** Takes one mini-batch, and hands out an update when it has `optimizer-delay` of them. */
  async update(batch: Batch): Promise<void> {
    const untrained = this.scheduler.countBatch(batch);
    if (untrained) this.batches.push(untrained);
    if (this.batches.length === this.settings.batchesPerUpdate) await this.flush();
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
    const jobs = this.reports.stopwatch.time(Phase.data, () =>
      cutIntoJobs(batches, this.settings.jobsPerUpdate, seed, plan.firstBatch, this.leastExamples),
    );
    await this.execute({ index: this.updatesOpened++, plan, jobs: jobs.length, pushes: [] }, jobs);
  }

  /** Forgets the batches that are waiting, so that a resumed run makes their update whole. */
  async dropWaitingBatches(): Promise<void> {
    await this.drain();
    this.batches = [];
    this.scheduler.rollBack();
  }

  /** Once training is at rest, runs `work` on the devices, and again from its start if a worker is lost in it. */
  async onDevices<T>(work: (devices: Device[]) => Promise<T>): Promise<T> {
    await this.drain();
    return withRecovery(
      () => work(this.runtime.devices),
      () => this.recover(),
    );
  }

  /** The model's answers, from all devices, with the smoothed weights of all updates so far. */
  evaluate<Query, Answer>(queries: Query[], signal?: AbortSignal): Promise<Answer[]> {
    return this.onDevices(async (devices) => {
      await this.runtime.spreadSmoothed();
      await allEnded(devices.map((device) => device.fetchSmoothed()));
      return askDevices<Query, Answer>(devices, queries, this.reports.notify, signal);
    });
  }

  /** Whether the weights still give a finite cost on data that did. If so, a NaN was the data's fault. */
  async hasFiniteWeights(): Promise<boolean> {
    await this.drain();
    const job = this.finiteJob;
    if (!job) return !this.scheduler.isDiverging;
    const cost = await this.onDevices(([first]) => first.costOf(job));
    this.wasFinite = Number.isFinite(cost.sum);
    return this.wasFinite;
  }

  /**
   * The state after all updates so far. Copies would be five times the model's size, so these are the
   * arrays themselves: to be read only, and only until the next update.
   */
  async currentState(): Promise<TrainedState> {
    await this.drain();
    return this.gatherState();
  }

  /**
   * After any failure: the same for the updates that did reach the weights, to which it sets the
   * scheduler back. Throws if that state is unusable. The group cannot train afterwards.
   */
  async salvage(): Promise<TrainedState> {
    // Without workers, only the updates so far can tell.
    const isFinite = await this.hasFiniteWeights().catch(
      () => this.wasFinite && !this.scheduler.isDiverging,
    );
    if (this.isHalfUpdated) throw new Error('an update is only half in the weights');
    if (!isFinite) throw new Error('the weights give no finite cost');
    this.scheduler.rollBack();
    return this.gatherState();
  }

  /** Runs the optimizer on an update that has all its pushes. Updates must come in order. */
  protected async applyUpdate({ index, plan, pushes }: OpenUpdate): Promise<void> {
    const cost = totalCost(pushes.map((push) => push.cost));
    const gradientNorm = Math.sqrt(await this.runtime.reduceGradient(index));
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
    const settings = skipped ? undefined : this.optimizer.nextStep(facts, this.settings.lookahead);
    await this.runtime.applyStep({ update: index, settings, resets });
    this.isHalfUpdated = false;
    const spent = [this.finiteJob ?? [], ...pushes.map(({ job }) => job)];
    if (!skipped) this.finiteJob = pushes[0].job;
    for (const { slice } of spent.filter((job) => job !== this.finiteJob).flat()) release(slice);
    this.scheduler.coverage.markTrained(pushes.flatMap(({ job }) => job));
    this.scheduler.report(
      { cost, gradientNorm, staleness, skipped },
      skipped ? suspectLines(pushes) : [],
    );
  }

  protected recover(): Promise<void> {
    return this.runtime.recover(this.updatesOpened);
  }

  private async gatherState(): Promise<TrainedState> {
    await this.runtime.gatherState();
    const { shared } = this.runtime;
    return {
      weights: shared.weights,
      smoothed: smoothedOf(shared),
      optimizer: this.optimizer.savedArrays(),
    };
  }
}
