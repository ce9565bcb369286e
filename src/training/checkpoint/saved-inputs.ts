// A checkpoint that has no checksum of a corpus, such as Marian's, still names it in its saved config.
import { existsSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readConfigFile } from '../../config/config-file.js';
import { checksumOfFile } from '../../io/checksum.js';
import { isSameFile } from '../../io/file-uses.js';
import type { TrainingOptions } from '../options/all.js';
import { configPath } from './paths.js';

/** Where one of the two cannot be read, as after a move, only their names can tell. */
async function differ(before: string, now: string): Promise<boolean> {
  const sizes = [before, now]
    .map((path) => statSync(path, { throwIfNoEntry: false }))
    .flatMap((status) => (status?.isFile() ? status.size : []));
  if (sizes.length < 2) return basename(before) !== basename(now);
  if (isSameFile(before, now)) return false;
  return (
    sizes[0] !== sizes[1] ||
    !isDeepStrictEqual(await checksumOfFile(before), await checksumOfFile(now))
  );
}

/** Whether the model on the disk was saved with other files for this option. */
export async function wasSavedWithOther(
  name: 'train-sets' | 'valid-sets',
  options: TrainingOptions,
): Promise<boolean> {
  const config = configPath(options.model);
  const saved = existsSync(config) ? readConfigFile(config)[name] : undefined;
  if (!Array.isArray(saved)) return false;
  if (saved.length !== options[name].length) return true;
  const differences = saved.map((path, i) => differ(String(path), options[name][i]));
  return (await Promise.all(differences)).includes(true);
}
