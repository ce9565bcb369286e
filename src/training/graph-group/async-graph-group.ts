// The asynchronous algorithm. docs/algorithm.md says why it learns where plain asynchronous Adam fails.
//
// The static methods run on the devices' threads: fetch, compute, push. The rest runs on the main
// thread: it hands out jobs and tickets, and has the optimizer apply each update once it is full.
import { sum } from '../../common/numbers.js';
import type { Device } from '../shards/shard-client.js';
import { GraphGroup, type GraphGroupSetup, type OpenUpdate } from './graph-group.js';
import type { Cost, Job, Push } from './jobs.js';

/** A gradient that a device holds. */
export interface Gradient {
  /** The updates in the weights that it was computed on. */
  version: number;
  cost: Cost;
}

export class AsyncGraphGroup extends GraphGroup {
  /** Each shard is whole, but the optimizer may be halfway through them. Returns the oldest version. */
  static fetchParams(device: Device): number {
    return Math.min(...device.shards.map((shard) => device.fetchShard(shard)));
  }

  static async computeGradients(device: Device, job: Job): Promise<Gradient> {
    const version = AsyncGraphGroup.fetchParams(device);
    return { version, cost: await device.computeGradients(job) };
  }

  static pushGradients(device: Device, update: number): void {
    for (const shard of device.shards) device.pushShard(shard, update);
  }

  readonly jobsPerUpdate: number;
  readonly maxStaleness: number;
  protected readonly lookahead: number;
  /** Whether the device that closed an update waits for the new weights. */
  private readonly waitsForUpdate: boolean;
  /** The most jobs that start on weights which lack the update before theirs. */
  private readonly mostAhead: number;
  /** Jobs that no device has taken. */
  private readonly queue: Job[] = [];
  private readonly busy = new Set<number>();
  /** Oldest first, each with the number of its tickets that are gone. */
  private readonly open: (OpenUpdate & { tickets: number })[] = [];
  private applied = 0;
  /** Whether an update is being applied, or the group is starting over. */
  private isTending = false;
  private failure?: unknown;
  private waiting: (() => void)[] = [];

  constructor(setup: GraphGroupSetup) {
    super(setup);
    const { options, gpus, leader } = setup;
    const { devices } = this;
    // Where an update takes long, the device that closed it needs one more job to work on meanwhile.
    const overlaps = leader || (devices === 1 && gpus.length > 0 && options['optimizer-offload']);
    // With this many jobs, gradients are on average about half an update late.
    const usualJobs = Math.max(1, 2 * (devices - 1)) + (overlaps ? 1 : 0);
    this.jobsPerUpdate = options['async-accumulate'] || usualJobs;
    this.mostAhead = Math.max(devices, this.jobsPerUpdate / 2);
    const usualBound = Math.max(4, Math.ceil((2 * devices) / this.jobsPerUpdate));
    this.maxStaleness = options['max-staleness'] < 0 ? usualBound : options['max-staleness'];
    // On a CPU the optimizer needs its core. A lone GPU with one job an update would only ever be late.
    this.waitsForUpdate = !leader && (gpus.length === 0 || devices * this.jobsPerUpdate === 1);
    const canBeLate = (devices > 1 || !this.waitsForUpdate) && this.maxStaleness > 0;
    this.lookahead = canBeLate ? options['async-lookahead'] : 0;
  }

  describe(): string {
    const { jobsPerUpdate: jobs, lookahead, maxStaleness } = this;
    return `asynchronous, ${jobs} jobs an update, look-ahead ${lookahead}, staleness at most ${maxStaleness}`;
  }

  protected async execute(update: OpenUpdate, jobs: Job[]): Promise<void> {
    this.open.push({ ...update, tickets: 0 });
    this.queue.push(...jobs);
    this.advance();
    await this.until(() => this.queue.length < this.devices);
  }

  async drain(): Promise<void> {
    await this.until(() => this.open.length === 0);
  }

  /** Starts whatever can start now. Called whenever a job or an update has finished. */
  private advance(): void {
    for (const wake of this.waiting.splice(0)) wake();
    if (this.failure) return;
    if (this.machinery.isBroken) {
      if (this.busy.size === 0) this.tend(() => this.startOver());
    } else {
      if (this.open.length > 0 && isFull(this.open[0])) this.tend(() => this.applyOldest());
      for (let device = 0; device < this.devices; device++) {
        if (!this.busy.has(device) && this.hasWork()) this.inBackground(this.runJob(device));
      }
    }
  }

  /** While the optimizer or the network is behind, more jobs would only make more gradients late. */
  private hasWork(): boolean {
    if (this.queue.length === 0) return false;
    const ahead = sum(this.open.slice(1).map(({ jobs }) => jobs)) - this.queue.length;
    return ahead < this.mostAhead && this.filling.index <= this.applied + this.maxStaleness;
  }

  /**
   * The update that the next ticket is for. Tickets fill updates in order, each with as many as it had
   * jobs, whichever job's data the gradient came from. So no update waits for a slow device.
   */
  private get filling(): OpenUpdate & { tickets: number } {
    return this.open.find(({ tickets, jobs }) => tickets < jobs)!;
  }

  private async runJob(device: number): Promise<void> {
    this.busy.add(device);
    const job = this.queue.shift()!;
    const gradient = await this.machinery.attempt(device, 'computeGradients', job);
    const push = gradient && (await this.push(device, gradient));
    if (!push) {
      // Second in line, so that the device that was too slow for it takes another.
      this.queue.splice(1, 0, job);
    } else {
      const update = this.open[push.update - this.applied];
      update.pushes.push({ ...push, job });
      if (isFull(update) && this.waitsForUpdate) {
        this.advance();
        await this.untilApplied(update.index + 1);
      }
    }
    this.busy.delete(device);
  }

  /** Returns nothing if the gradient's weights have grown too old, or a worker has failed. */
  private async push(device: number, { version, cost }: Gradient): Promise<Push | undefined> {
    const { filling } = this;
    const [update, staleness] = [filling.index, filling.index - version];
    if (staleness > this.maxStaleness) return undefined;
    filling.tickets++;
    // The accumulator last held update - 2.
    await this.untilApplied(update - 1);
    const report = await this.machinery.attempt(device, 'pushGradients', update);
    if (!report) return undefined;
    this.reports.receive(report);
    return { update, staleness, cost };
  }

  private async applyOldest(): Promise<void> {
    await this.applyUpdate(this.open[0]);
    this.open.shift();
    this.applied++;
  }

  /** After a worker has failed, every job that is not in the weights goes back in the queue. */
  private async startOver(): Promise<void> {
    const pushes = this.open.flatMap((update) => update.pushes.splice(0));
    this.queue.unshift(...pushes.map(({ job }) => job));
    for (const update of this.open) update.tickets = 0;
    await this.recover();
  }

  /** Starts work on the shards, unless some is going on. */
  private tend(work: () => Promise<void>): void {
    if (this.isTending) return;
    this.isTending = true;
    this.inBackground(work().then(() => void (this.isTending = false)));
  }

  private inBackground(work: Promise<void>): void {
    void work.catch((error: unknown) => (this.failure ??= error)).then(() => this.advance());
  }

  private untilApplied(updates: number): Promise<void> {
    return this.until(() => this.applied >= updates || this.machinery.isBroken);
  }

  /** Resolves when `condition` holds, and rejects as soon as any thread has failed. */
  private async until(condition: () => boolean): Promise<void> {
    while (!this.failure && !condition())
      await new Promise<void>((wake) => this.waiting.push(wake));
    if (this.failure) throw this.failure;
  }
}

function isFull({ pushes, jobs }: OpenUpdate): boolean {
  return pushes.length === jobs;
}
