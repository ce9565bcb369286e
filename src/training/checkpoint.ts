// A run's files, under Marian's names beside the model.
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { dirname, relative } from 'node:path';
import { prettifyError } from 'zod';
import { inContext } from '../common/errors.js';
import { flag, path, type Values } from '../config/option.js';
import { pickOptions } from '../config/resolve.js';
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
  'no-reload': flag(false, 'Start afresh even if the model exists'),
};

type Options = Values<typeof checkpointOptions> &
  Architecture &
  SearchOptions & { vocabs: string[] };

const MASTER = 'master_parameters';
const optimizerPath = (model: string): string => `${model}.optimizer.npz`;
const progressPath = (model: string): string => `${model}.progress.yml`;

/** A model to resume from. One that was copied alone has no optimizer and no progress. */
export interface Checkpoint {
  model: ModelFile;
  optimizer: NamedArrays;
  progress?: Progress;
}

/** Fails now if saving would fail later for want of a place. */
export function requireWritable(model: string): void {
  if (!model.endsWith('.npz')) throw new Error(`Option "model" must end in .npz, not "${model}"`);
  try {
    if (!statSync(dirname(model)).isDirectory()) throw new Error(`${dirname(model)} is no folder`);
    accessSync(dirname(model), constants.W_OK);
  } catch (error) {
    throw inContext(`Cannot save the model as ${model}`, error);
  }
}

function readProgress(file: string): Progress {
  const result = progressSchema.safeParse(readYamlFile(file, 'progress file'));
  if (result.success) return result.data;
  throw inContext(`Cannot read the progress file ${file}`, prettifyError(result.error));
}

export async function readCheckpoint(model: string): Promise<Checkpoint | undefined> {
  if (!existsSync(model)) return undefined;
  const [optimizer, progress] = [optimizerPath(model), progressPath(model)];
  return {
    model: await readModelFile(model),
    optimizer: existsSync(optimizer) ? await readNpz(optimizer, 'optimizer file') : new Map(),
    progress: existsSync(progress) ? readProgress(progress) : undefined,
  };
}

export function stateOf({ model, optimizer }: Checkpoint, layout: Layout): GroupState {
  const smoothed = layout.fromArrays(model.tensors, model.path);
  for (const [name, { data }] of optimizer) {
    // Marian pads these arrays further when it has several devices.
    if (data instanceof Float32Array && data.length < layout.size) {
      throw new Error(
        `${optimizerPath(model.path)} is not for this model: ` +
          `${name} has ${data.length} values, not ${layout.size}`,
      );
    }
  }
  const master = optimizer.get(MASTER)?.data as Float32Array | undefined;
  return { weights: master?.subarray(0, layout.size) ?? smoothed, smoothed, optimizer };
}

/** Writes a model, and beside it a config for translating with it. */
export async function writeModel(
  file: string,
  weights: Float32Array,
  layout: Layout,
  options: Options,
): Promise<void> {
  await writeModelFile(file, layout.toArrays(weights), options);
  const fromModel = (other: string): string => relative(dirname(file), other);
  const decoder = {
    'relative-paths': true,
    models: [fromModel(file)],
    vocabs: options.vocabs.map(fromModel),
    ...pickOptions(searchOptions, options),
  };
  await replaceFile(`${file}.decoder.yml`, formatYaml(decoder));
}

export async function writeCheckpoint(
  { weights, smoothed, optimizer }: GroupState,
  progress: Progress,
  layout: Layout,
  options: Options,
): Promise<void> {
  const { model } = options;
  const master = { shape: [1, weights.length], data: weights };
  await writeNpz(optimizerPath(model), new Map([...optimizer, [MASTER, master]]));
  await writeModel(model, smoothed, layout, options);
  await replaceFile(
    `${model}.yml`,
    formatYaml({ ...options, config: undefined, 'relative-paths': undefined }),
  );
  await replaceFile(progressPath(model), formatYaml(progress));
}

/** Keeps a copy of the model just saved, under the number of its update. */
export async function keepIteration(model: string, update: number): Promise<void> {
  await copyFile(model, model.replace(/\.npz$/, `.iter${update}.npz`));
}
