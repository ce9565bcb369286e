// Opens a checkpoint, or refuses it with the name of the damaged file and a way to go on.
import { existsSync } from 'node:fs';
import { messageOf } from '../../common/errors.js';
import { type Checksum, checksumOfFile, requireUnbrokenSeal } from '../../io/checksum.js';
import { type NamedArrays, readNpz } from '../../io/npz.js';
import { readFileWith } from '../../io/small-files.js';
import { committedPath } from '../../io/staging.js';
import { parseYaml } from '../../io/yaml.js';
import { readModelFile } from '../../models/formats/npz.js';
import type { ModelFile } from '../../models/model-file.js';
import type { Progress } from '../schedule/progress.js';
import { configPath, iterationPath, optimizerPath, progressPath } from './paths.js';
import { type Checksums, LaterFormatError, readProgressFile } from './progress-file.js';

/** A model to resume from. One that was copied alone has no optimizer and no progress. */
export interface Checkpoint {
  model: ModelFile;
  optimizer: NamedArrays;
  progress?: Progress;
}

type Part = 'model' | 'optimizer' | 'progress' | 'noProgress' | 'config';

function refusal(model: string, part: Part, cause: unknown): Error {
  const wayOut = {
    model:
      `To go on from another model, such as a ${iterationPath(model, 'N')}, ` +
      `copy it to ${model} and add --no-optimizer-reload`,
    optimizer: 'To go on without the state of the optimizer, add --no-optimizer-reload',
    progress: `To go on from the weights alone, remove ${progressPath(model)} and add --no-optimizer-reload`,
    noProgress: 'To go on from the weights alone, add --no-optimizer-reload',
    config: 'To go on, remove it and give the options with -c',
  }[part];
  return new Error(`${messageOf(cause)}. ${wayOut}. To start afresh, add --no-reload`, { cause });
}

async function reading<T>(model: string, part: Part, read: () => T | Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    const isLater = error instanceof Error && error.cause instanceof LaterFormatError;
    throw isLater ? error : refusal(model, part, error);
  }
}

/** The path of the options that were saved with a model, if both are there. It changes no file. */
export function savedConfig(model: string): string | undefined {
  const config = committedPath(model, configPath(model));
  if (!existsSync(config) || !existsSync(committedPath(model, model))) return undefined;
  try {
    readFileWith(config, 'config file', (text) => {
      requireUnbrokenSeal(text);
      if (Object.keys(parseYaml(text)).length === 0) throw new Error('it has no options');
    });
  } catch (error) {
    throw refusal(model, 'config', error);
  }
  return config;
}

/** How a file differs from the one that was saved, if it does. */
async function differenceOf(path: string, saved: Checksum): Promise<string | undefined> {
  if (!existsSync(path)) return `${path} is missing`;
  const { bytes, crc32 } = await checksumOfFile(path);
  if (bytes === saved.bytes && crc32 === saved.crc32) return undefined;
  const sign =
    bytes === saved.bytes ? 'its checksum is wrong' : `it has ${bytes} bytes, not ${saved.bytes}`;
  return `${path} is damaged, or from another save: ${sign}`;
}

async function requireSavedTogether(model: string, checksums: Checksums): Promise<void> {
  const [ofModel, ofOptimizer] = await Promise.all([
    reading(model, 'model', () => differenceOf(model, checksums.model)),
    reading(model, 'optimizer', () => differenceOf(optimizerPath(model), checksums.optimizer)),
  ]);
  if (ofModel && ofOptimizer && existsSync(optimizerPath(model))) {
    const neither = `${progressPath(model)} was saved with neither this ${model} nor this ${optimizerPath(model)}`;
    throw refusal(model, 'progress', neither);
  }
  if (ofModel) throw refusal(model, 'model', ofModel);
  if (ofOptimizer) throw refusal(model, 'optimizer', ofOptimizer);
}

/** Nothing, if training starts afresh. The caller has claimed the model. */
export async function readCheckpoint(options: {
  model: string;
  'no-reload': boolean;
  'no-optimizer-reload': boolean;
}): Promise<Checkpoint | undefined> {
  const { model } = options;
  if (options['no-reload']) return undefined;
  const optimizer = optimizerPath(model);
  const progress = progressPath(model);
  const saved = existsSync(progress)
    ? await reading(model, 'progress', () => readProgressFile(progress))
    : undefined;
  if (!existsSync(model)) {
    const rest = [optimizer, progress].find((path) => existsSync(path));
    if (rest) throw refusal(model, 'model', `${model} is missing, though ${rest} is there`);
    return undefined;
  }
  // The next save would replace it, even if this run has its options from elsewhere.
  savedConfig(model);

  // Without its optimizer file, any model will do, and each of its arrays has a checksum of its own.
  const wantsOptimizer = !options['no-optimizer-reload'];
  const hasOptimizer = wantsOptimizer && existsSync(optimizer);
  if (hasOptimizer && !saved)
    throw refusal(model, 'noProgress', `${progress} is missing, though ${optimizer} is there`);
  if (wantsOptimizer && saved?.checksums) await requireSavedTogether(model, saved.checksums);
  return {
    model: await reading(model, 'model', () => readModelFile(model)),
    optimizer: hasOptimizer
      ? await reading(model, 'optimizer', () => readNpz(optimizer, 'optimizer file'))
      : new Map(),
    progress: saved?.progress,
  };
}
