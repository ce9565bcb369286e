// A run's files, under Marian's names beside the model.
import { existsSync } from 'node:fs';
import { inContext } from '../../common/errors.js';
import { Turns } from '../../common/turns.js';
import type { Values } from '../../config/option.js';
import { type Checksum, sealed } from '../../io/checksum.js';
import { replaceFile } from '../../io/files.js';
import { type NamedArrays, writeNpz } from '../../io/npz.js';
import { replaceTogether, type Stage } from '../../io/staging.js';
import type { Layout } from '../../models/layout.js';
import { upgradeOptimizerArrays } from '../../models/transformer/legacy-output.js';
import { AVERAGE, QUANTIZED } from '../../optimizers/saved-state.js';
import type { checkpointOptions } from '../options/checkpoint.js';
import type { Progress } from '../schedule/progress.js';
import { configPath, iterationPath, optimizerPath, progressPath } from './paths.js';
import { formatProgressFile, readProgressFile } from './progress-file.js';
import type { Checkpoint } from './read.js';

/** Writes a model, and any file that goes with it, at the paths that `stage` gives for them. */
export type ModelWriter = (stage: Stage, file: string, tensors: NamedArrays) => Promise<Checksum>;

/** All that training needs to go on from where it was. */
export interface TrainedState {
  weights: Float32Array;
  /** The weights for validation and use: their moving average, where one is kept. */
  smoothed: Float32Array;
  optimizer: NamedArrays;
}

/** The name of the real weights in the optimizer file. */
export const MASTER = 'master_parameters';

/** `warn` is told if the model is not the one that the optimizer file was saved with. */
export function stateOf(
  { model, optimizer }: Checkpoint,
  layout: Layout,
  warn: (message: string) => void,
): TrainedState {
  const smoothed = layout.fromArrays(model.tensors, model.path);
  const file = optimizerPath(model.path);
  for (const [name, { data }] of optimizer) {
    // Marian pads these arrays further when it has several devices.
    if (data instanceof Float32Array && data.length < layout.size) {
      throw new Error(
        `${file} is not for this model: ${name} has ${data.length} values, not ${layout.size}`,
      );
    }
  }
  if (model.hasLegacyOutput) upgradeOptimizerArrays(optimizer, layout);
  const master = optimizer.get(MASTER)?.data as Float32Array | undefined;
  const saved = (optimizer.get(QUANTIZED) ?? optimizer.get(AVERAGE))?.data ?? master;
  if (master && layout.slots.some(({ begin }) => saved![begin] !== smoothed[begin])) {
    warn(
      `${model.path} is not the model that ${file} was saved with. Training goes on from the ` +
        "optimizer file's weights; to go on from the model's, add --no-optimizer-reload",
    );
  }
  return { weights: master?.subarray(0, layout.size) ?? smoothed, smoothed, optimizer };
}

/** Writes the files of one run, which has claimed its model. */
export class RunFiles {
  /** A validation beside training may save while a checkpoint does, so saves take turns. */
  private readonly turns = new Turns();

  constructor(
    private readonly options: Values<typeof checkpointOptions>,
    private readonly layout: Layout,
    private readonly stageModel: ModelWriter,
    /** The text of model.npz.yml. */
    private readonly config: string,
  ) {}

  /** Every save is staged beside the run's own model, so that the next start has one place to look. */
  private async save(file: string, write: (stage: Stage) => Promise<unknown>): Promise<void> {
    try {
      await this.turns.take(() => replaceTogether(this.options.model, write));
    } catch (error) {
      throw inContext(`Cannot save ${file}`, error);
    }
  }

  /** Writes a model into the run's folder. */
  async writeModel(file: string, weights: Float32Array): Promise<void> {
    await this.save(file, (stage) => this.stageModel(stage, file, this.layout.toArrays(weights)));
  }

  /** Writes all that resuming needs, or nothing. */
  async writeCheckpoint(model: string, state: TrainedState, progress: Progress): Promise<void> {
    const master = { shape: [1, state.weights.length], data: state.weights };
    const arrays = new Map([...state.optimizer, [MASTER, master]]);
    await this.save(model, async (stage) => {
      const checksums = {
        model: await this.stageModel(stage, model, this.layout.toArrays(state.smoothed)),
        optimizer: await writeNpz(stage(optimizerPath(model)), arrays),
      };
      await replaceFile(stage(configPath(model)), sealed(this.config));
      await replaceFile(stage(progressPath(model)), formatProgressFile({ progress, checksums }));
    });
  }

  /** Amends the checkpoint that is on the disk. There must have been no update since it was saved. */
  async writeProgress(model: string, progress: Progress): Promise<void> {
    const file = progressPath(model);
    const checksums = existsSync(file) ? readProgressFile(file).checksums : undefined;
    await replaceFile(file, formatProgressFile({ progress, checksums }));
  }

  /** Keeps the model under the number of its update, unless the options say not to. */
  async keepIteration(state: TrainedState, progress: Progress): Promise<void> {
    const { model, overwrite, 'overwrite-checkpoint': modelOnly } = this.options;
    if (overwrite) return;
    const file = iterationPath(model, progress.batches);
    await (modelOnly
      ? this.writeModel(file, state.smoothed)
      : this.writeCheckpoint(file, state, progress));
  }
}
