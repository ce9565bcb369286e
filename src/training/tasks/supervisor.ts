// A program that follows its run step by step, as the callbacks of `fit` do. Training waits for each call.
import type { Batch } from '../../data/batch.js';
import type { Layout } from '../../models/layout.js';
import type { TrainedState } from '../checkpoint/write.js';
import type { Progress } from '../schedule/progress.js';

export interface RunControls {
  readonly layout: Layout;
  readonly progress: Readonly<Progress>;
  /** Whether the run has started from a checkpoint or a pretrained model. */
  readonly hasOtherWeights: boolean;
  /** `learn-rate` after any decay. A new one holds from the next update that is handed out. */
  rate: number;
  /** The state once all batches so far are in the weights. To be read only, and only until the next batch. */
  settle(): Promise<TrainedState>;
  /** Brings a checkpoint of the settled weights up to date with the rate. */
  amendCheckpoint(): Promise<void>;
  /** Measures the settled weights, unless that is done. */
  validate(): Promise<void>;
}

export interface Supervisor {
  /** Whether it wants training to end. */
  readonly hasStopped: boolean;
  start(run: RunControls): Promise<void>;
  beginEpoch(): Promise<void>;
  beginBatch(batch: Batch): Promise<void>;
  endBatch(): Promise<void>;
  /** Also of an epoch in which training ends. */
  endEpoch(): Promise<void>;
  /** Takes what has been trained: at each save, at the end, and after a failure. */
  receive(state: TrainedState): void;
}
