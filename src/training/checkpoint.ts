// A run's files, under Marian's names beside the model.
import { existsSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { prettifyError } from 'zod';
import { inContext } from '../common/errors.js';
import { flag, path, type Values } from '../config/option.js';
import { pickOptions, type Raw } from '../config/resolve.js';
import { replaceFile } from '../io/files.js';
import { type NamedArrays, readNpz, writeNpz } from '../io/npz.js';
import { formatYaml, readYamlFile } from '../io/yaml.js';
import type { Layout } from '../models/layout.js';
import { type ModelFile, readModelFile, writeModelFile } from '../models/model-file.js';
import type { Architecture } from '../models/transformer/options.js';
import { type SearchOptions, searchOptions } from '../translation/options.js';
import type { GroupState } from './graph-group.js';
import { type Progress, progressSchema } from './progress.js';

export const checkpointOptions = {
  model: path('model.npz', 'Where the model is saved. If it exists, training resumes from it', {
    alias: 'm',
  }),
  'pretrained-model': path('', 'Start from the tensors that this model has'),
  overwrite: flag(false, 'Keep only the latest model, not also a model.iterN.npz for each save'),
  'overwrite-checkpoint': flag(true, 'If false, each model.iterN.npz can be resumed from too'),
  'no-reload': flag(false, 'Start afresh even if the model exists'),
  'no-optimizer-reload': flag(false, 'Resume from the model alone, without its optimizer file'),
  'no-restore-corpus': flag(false, 'Resume at the start of the epoch'),
  'ignore-model-config': flag(
    false,
    'Resume with the architecture of the options, not of the model',
  ),
};

type Options = Values<typeof checkpointOptions> &
  Architecture &
  SearchOptions & { vocabs: string[] };

const MASTER = 'master_parameters';
const AVERAGE = 'exp_smoothing';
const optimizerPath = (model: string): string => `${model}.optimizer.npz`;
const progressPath = (model: string): string => `${model}.progress.yml`;
export const configPath = (model: string): string => `${model}.yml`;

/** A model to resume from. One that was copied alone has no optimizer and no progress. */
export interface Checkpoint {
  model: ModelFile;
  optimizer: NamedArrays;
  progress?: Progress;
}

function readProgress(file: string): Progress {
  const result = progressSchema.safeParse(readYamlFile(file, 'progress file'));
  if (result.success) return result.data;
  const complaint = prettifyError(result.error).replaceAll(/\s+/g, ' ');
  throw inContext(`Cannot read the progress file ${file}`, complaint);
}

export async function readCheckpoint(
  options: Values<typeof checkpointOptions>,
): Promise<Checkpoint | undefined> {
  const { model } = options;
  if (options['no-reload'] || !existsSync(model)) return undefined;
  const [optimizer, progress] = [optimizerPath(model), progressPath(model)];
  const hasOptimizer = !options['no-optimizer-reload'] && existsSync(optimizer);
  return {
    model: await readModelFile(model),
    optimizer: hasOptimizer ? await readNpz(optimizer, 'optimizer file') : new Map(),
    progress: existsSync(progress) ? readProgress(progress) : undefined,
  };
}

/** `warn` is told if the model is not the one that the optimizer file was saved with. */
export function stateOf(
  { model, optimizer }: Checkpoint,
  layout: Layout,
  warn: (message: string) => void,
): GroupState {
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
  const master = optimizer.get(MASTER)?.data as Float32Array | undefined;
  const saved = optimizer.get(AVERAGE)?.data ?? master;
  if (master && layout.slots.some(({ begin }) => saved![begin] !== smoothed[begin])) {
    warn(
      `${model.path} is not the model that ${file} was saved with. Training goes on from the ` +
        "optimizer file's weights; to go on from the model's, add --no-optimizer-reload",
    );
  }
  return { weights: master?.subarray(0, layout.size) ?? smoothed, smoothed, optimizer };
}

/** Writes the files of one run. */
export class RunFiles {
  constructor(
    private readonly options: Options,
    private readonly layout: Layout,
    private readonly vocabularySizes: number[],
    /** The text of model.npz.yml. */
    private readonly config: string,
  ) {}

  /** Writes a model, and beside it a config for translating with it. */
  async writeModel(file: string, weights: Float32Array): Promise<void> {
    const { options } = this;
    await writeModelFile(file, this.layout.toArrays(weights), options, this.vocabularySizes);
    const fromModel = (other: string): string => relative(dirname(file), other);
    const decoder: Raw = {
      'relative-paths': true,
      models: [fromModel(file)],
      vocabs: options.vocabs.map(fromModel),
      ...pickOptions(searchOptions, options),
    };
    await replaceFile(`${file}.decoder.yml`, formatYaml(decoder));
  }

  /** Writes all that resuming needs. */
  async writeCheckpoint(model: string, state: GroupState, progress: Progress): Promise<void> {
    const master = { shape: [1, state.weights.length], data: state.weights };
    await writeNpz(optimizerPath(model), new Map([...state.optimizer, [MASTER, master]]));
    await this.writeModel(model, state.smoothed);
    await replaceFile(configPath(model), this.config);
    await this.writeProgress(model, progress);
  }

  async writeProgress(model: string, progress: Progress): Promise<void> {
    await replaceFile(progressPath(model), formatYaml(progress));
  }

  /** Keeps the model under the number of its update, unless the options say not to. */
  async keepIteration(state: GroupState, progress: Progress): Promise<void> {
    const { model, overwrite, 'overwrite-checkpoint': modelOnly } = this.options;
    if (overwrite) return;
    const file = model.replace(/\.npz$/, `.iter${progress.batches}.npz`);
    await (modelOnly
      ? this.writeModel(file, state.smoothed)
      : this.writeCheckpoint(file, state, progress));
  }
}
