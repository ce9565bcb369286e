import { allEnded } from '../../replicas/recovery.js';
import { GraphGroup, type OpenUpdate } from './graph-group.js';
import type { Job, Push } from './jobs.js';
import type { Device } from './runtime.js';

/** One job for each device, added in a fixed order and then applied: reproducible to the bit. */
export class SyncGraphGroup extends GraphGroup {
  protected async execute(update: OpenUpdate, jobs: Job[]): Promise<void> {
    const run = async (device: Device, job: Job): Promise<Push> => {
      const [, cost] = await allEnded([device.fetchParams(), device.computeGradients(job)]);
      this.reports.receive(await device.pushGradientsInTurn(update.index));
      return { job, cost, staleness: 0 };
    };
    const pushes = await this.onDevices((devices) =>
      allEnded(jobs.map((job, i) => run(devices[i], job))),
    );
    await this.applyUpdate({ ...update, pushes });
  }

  /** Nothing is ever in flight between updates. */
  async drain(): Promise<void> {}
}
