// What a run trains: all that differs between a Transformer on text and a user's own model.
import type { Batch } from '../../data/batch.js';
import type { Fit } from '../../data/batching.js';
import type { Pass } from '../../data/corpus.js';
import type { NamedArrays } from '../../io/npz.js';
import type { Layout } from '../../models/layout.js';
import type { ModelFile } from '../../models/model-file.js';
import type { ModelSource } from '../../models/model.js';
import type { HookContext } from '../../validation/hooks.js';
import type { BuiltInMetrics } from '../../validation/validators.js';
import type { Checkpoint } from '../checkpoint/read.js';
import type { ModelWriter } from '../checkpoint/write.js';
import type { GraphGroup } from '../graph-group/graph-group.js';
import type { TrainingOptions } from '../options/all.js';
import type { RuntimeSetup } from '../workers/local-devices.js';
import type { Supervisor } from './supervisor.js';

/** The file that a run's weights come from. There is at most one. */
export interface Origin {
  checkpoint?: Checkpoint;
  pretrained?: ModelFile;
}

export interface BatchSource {
  /** Whether there is only one epoch to be had. */
  readonly isStream: boolean;
  /** The examples in an epoch, if that is known before the first has ended. */
  readonly size?: number;
  batches(pass: Pass): AsyncIterable<Batch>;
  /** The position before an epoch's first batch. */
  startPosition(): string;
  close(): void | Promise<void>;
}

/** Has the model answer queries, and returns the answers in their order. */
export type AskModel = <Query, Answer>(queries: Query[]) => Promise<Answer[]>;

export interface Task {
  /** With what the checkpoint and the vocabularies have settled. */
  options: TrainingOptions;
  /** Those of them that model.npz.yml keeps, even if they were not given. */
  settled: Partial<TrainingOptions>;
  model: ModelSource;
  /** Values to start from, in place of those that the parameters describe. */
  initialTensors?: NamedArrays;
  /** The optimizer's state to start from, as a checkpoint would have it. */
  initialOptimizer?(layout: Layout): NamedArrays;
  data: BatchSource;
  validators?: BuiltInMetrics;
  supervisor?: Supervisor;
  /** Fails if the starting weights show that the data is not for them. */
  checkStart?(ask: AskModel): Promise<void>;
  hookTools(ask: AskModel): Pick<HookContext, 'translate' | 'predict'>;
  writeModel: ModelWriter;
  /** Sizes the batches by the devices' memory, if the options ask for that. */
  fit?(group: GraphGroup, setup: RuntimeSetup): Promise<Fit>;
  /** What to do when a GPU has too little memory for a job. */
  memoryRemedy: string;
}
