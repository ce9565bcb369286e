// The asynchronous algorithm: a loop for each device, and one for the optimizer. All run on the main
// thread, and only wait there: the arithmetic is done by the runtime's workers.
//
// Marian's AsyncGraphGroup steps the optimizer at every push. Here pushes are summed into updates, devices
// fetch weights that look ahead, and staleness is bounded. docs/algorithm.md says why. The loops over
// the shards and their mutexes, which Marian has in fetchParams and pushGradients, are in ShardClient.
import { Condition } from '../../common/condition.js';
import { sum } from '../../common/numbers.js';
import { allEnded, withRecovery, WorkerLost } from '../../replicas/recovery.js';
import type { Cost } from '../../replicas/replica.js';
import { GraphGroup, type GraphGroupParts, type OpenUpdate } from './graph-group.js';
import type { Job } from './jobs.js';
import type { Device } from './runtime.js';
import type { AsyncSettings } from './settings.js';
import { type Ticket, Tickets } from './tickets.js';

export class AsyncGraphGroup extends GraphGroup {
  private readonly tickets: Tickets;
  /** Updates that are not yet in the weights, oldest first. */
  private readonly open: OpenUpdate[] = [];
  /** Their jobs that no device has taken. */
  private readonly queue: Job[] = [];
  /** Their other jobs. */
  private readonly taken = new Set<Job>();
  /** Is notified of every change to the fields here. */
  private readonly changed = new Condition();
  /** What has ended one loop, and so ends the others. */
  private interruption?: unknown;
  /** What has ended the group. */
  private failure?: unknown;

  constructor(
    parts: GraphGroupParts,
    override readonly settings: AsyncSettings,
  ) {
    super(parts, settings);
    this.tickets = new Tickets(settings.maxStaleness);
    withRecovery(
      () => this.runLoops(),
      () => this.startOver(),
    ).catch((error: unknown) => this.fail(error));
  }

  /** Queues an update's jobs, and resolves when the devices are about to need more. */
  protected async execute(update: OpenUpdate, jobs: Job[]): Promise<void> {
    this.open.push(update);
    this.tickets.addUpdate(jobs.length);
    this.queue.push(...jobs);
    this.changed.notify();
    await this.untilOrFailure(() => this.queue.length < this.runtime.devices.length);
  }

  async drain(): Promise<void> {
    await this.untilOrFailure(() => this.open.length === 0);
  }

  private async runDevice(device: Device): Promise<void> {
    for (;;) {
      const job = await this.until(() => this.takeJob());
      // Both calls go out at once, so that the device does not wait between them.
      const [version, cost] = await allEnded([device.fetchParams(), device.computeGradients(job)]);
      const ticket = this.tickets.take(version);
      if (ticket) await this.pushGradients(device, ticket, { job, cost });
      else this.putBack(job);
    }
  }

  private async pushGradients(
    device: Device,
    { update: index, staleness }: Ticket,
    gradient: { job: Job; cost: Cost },
  ): Promise<void> {
    // There are two accumulators, so this update's is free once the one before last is applied.
    await this.until(() => this.tickets.applied >= index - 1);
    this.reports.receive(await device.pushGradients(index));
    const open = this.open[index - this.tickets.applied];
    open.pushes.push({ ...gradient, staleness });
    this.changed.notify();
    // On a CPU, the optimizer needs this device's core.
    if (isFull(open) && this.settings.waitsForUpdate)
      await this.until(() => this.tickets.applied > index);
  }

  private async runOptimizer(): Promise<void> {
    for (;;) {
      await this.until(() => this.open.length > 0 && isFull(this.open[0]));
      await this.applyUpdate(this.open[0]);
      for (const { job } of this.open.shift()!.pushes) this.taken.delete(job);
      this.tickets.markOldestApplied();
      this.changed.notify();
    }
  }

  /** While the optimizer or the network is behind, more jobs would only make more gradients late. */
  private takeJob(): Job | undefined {
    // The jobs that are under way for updates after the oldest. Below 0, that one still has jobs queued.
    const startedAhead = sum(this.open.slice(1).map(({ jobs }) => jobs)) - this.queue.length;
    const mayStart = startedAhead < this.settings.mostJobsAhead && this.tickets.isWorthStarting;
    const job = mayStart ? this.queue.shift() : undefined;
    if (!job) return undefined;
    this.taken.add(job);
    this.changed.notify();
    return job;
  }

  /** A job whose gradient was too stale goes second in line, so that the slow device takes another. */
  private putBack(job: Job): void {
    this.taken.delete(job);
    this.queue.splice(1, 0, job);
    this.changed.notify();
  }

  // The rest is about failures.

  /** The loops end only by an error, and then all together. */
  private runLoops(): Promise<void[]> {
    this.interruption = undefined;
    const loops = [
      ...this.runtime.devices.map((each) => this.runDevice(each)),
      this.runOptimizer(),
    ];
    return allEnded(loops.map((loop) => loop.catch((error: unknown) => this.interrupt(error))));
  }

  private interrupt(error: unknown): never {
    this.interruption ??= error;
    if (!(error instanceof WorkerLost)) this.fail(error);
    this.changed.notify();
    throw error;
  }

  private fail(error: unknown): void {
    this.failure ??= error;
    this.changed.notify();
  }

  /** After a worker has failed, every job that is not in the weights goes back in the queue. */
  private async startOver(): Promise<void> {
    this.queue.unshift(...this.taken);
    this.taken.clear();
    for (const update of this.open) update.pushes = [];
    this.tickets.revoke();
    await this.recover();
  }

  /** A wait inside a loop. */
  private until<T>(poll: () => T | false | undefined): Promise<T> {
    return this.changed.until(() => {
      if (this.interruption) throw this.interruption;
      return poll();
    });
  }

  /** A wait of the group's caller, which lasts through the replacing of a worker. */
  private untilOrFailure(condition: () => boolean): Promise<unknown> {
    return this.changed.until(() => {
      if (this.failure) throw this.failure;
      return condition();
    });
  }
}

function isFull({ pushes, jobs }: OpenUpdate): boolean {
  return pushes.length === jobs;
}
