// What a graph group trains on: the threads of one process, or those of all ranks of an MPI job.
import type { OptimizerStep } from '../../optimizers/optimizer.js';
import type { Answered, Cost, SeededSlice } from '../../replicas/replica.js';
import type { Remote } from '../../threadpool/remote.js';
import type { JobReport } from '../logging/job-reports.js';
import type { SharedParameters } from '../shards/shards.js';

/** The tasks of a device worker. ShardClient has the work on the shards. */
export interface DeviceTasks {
  /** Copies the snapshot into the device's replica. Returns its version: the updates that are in all of it. */
  fetchParams(): number;
  /** The device holds the gradient until it is pushed. Its next job throws it away otherwise. */
  computeGradients(job: SeededSlice[]): Promise<Cost>;
  /** Adds that gradient to the accumulator of an update, shard by shard. */
  pushGradients(update: number): JobReport;
  /** The same, but into each shard only after the devices before this one, so that sums are reproducible. */
  pushGradientsInTurn(update: number): JobReport;
  /** The job's cost on the snapshot. Nothing is pushed or profiled. */
  costOf(job: SeededSlice[]): Promise<Cost>;
  /** Copies the smoothed weights into the replica, for `answer`. Training must be at rest. */
  fetchSmoothed(): void;
  answer(query: unknown): Promise<Answered>;
  /** The working memory that the gradient of a slice needs. */
  peakBytes(slice: unknown): Promise<number>;
  /** Of the device's GPU, on the cuda backend. */
  freeBytes(): number;
}

/** A device's tasks run in the order of the calls. If a worker has failed, they reject with WorkerLost. */
export type Device = Remote<DeviceTasks>;

export interface Runtime {
  /** This process's arrays. */
  readonly shared: SharedParameters;
  readonly devices: Device[];
  /** Adds up the ranks' gradients of an update that has all its pushes. Returns its sum of squares. */
  reduceGradient(update: number): Promise<number>;
  /** Steps the weights, empties the accumulator and publishes the snapshot. It follows `reduceGradient`. */
  applyStep(step: OptimizerStep): Promise<void>;
  /**
   * After a worker has failed, once no other is running and the optimizer is at rest: throws away all
   * pushes that are not in the weights, since one may be half-finished, and replaces the worker.
   */
  recover(update: number): Promise<void>;
  /** Brings the weights and the optimizer's state in `shared` up to date. */
  gatherState(): Promise<void>;
  /** Lets every device fetch the smoothed weights. */
  spreadSmoothed(): Promise<void>;
  /** Stops every thread at once. */
  close(): Promise<void>;
}
