import type { Device } from '../shards/shard-client.js';
import { GraphGroup, type OpenUpdate } from './graph-group.js';
import type { Cost, Job } from './jobs.js';

export interface SyncTask {
  job: Job;
  update: number;
}

/** One job for each device, added in a fixed order and then applied: reproducible to the bit. */
export class SyncGraphGroup extends GraphGroup {
  /** One job, on a device's thread. Returns nothing if the device is recalled. */
  static async runOnDevice(device: Device, { job, update }: SyncTask): Promise<Cost | undefined> {
    for (const shard of device.shards) device.fetchShard(shard);
    const cost = await device.computeGradients(job);
    // All devices go through the shards in the same order, each one step behind the last.
    for (const shard of device.shared.shards) {
      if (!device.waitFor(shard.pushes, device.index)) return undefined;
      device.pushShard(shard, update);
    }
    return cost;
  }

  readonly jobsPerUpdate = this.devices;
  protected readonly lookahead = 0;

  describe(): string {
    return 'synchronous';
  }

  protected async execute(update: OpenUpdate, jobs: Job[]): Promise<void> {
    const run = async (job: Job, device: number): Promise<OpenUpdate['pushes'][0] | undefined> => {
      const task = { job, update: update.index };
      const report = await this.machinery.attempt(device, 'runSyncJob', task);
      if (!report) return undefined;
      this.reports.receive(report);
      return { update: update.index, staleness: 0, cost: report.cost, job };
    };
    const pushes = await this.untilWhole(() => Promise.all(jobs.map(run)));
    await this.applyUpdate({ ...update, pushes });
  }

  /** Nothing is ever in flight between updates. */
  async drain(): Promise<void> {}
}
