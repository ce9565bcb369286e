import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { Trainer } from '#dist/index.js';
import { scratch } from './files.js';

export function copyOf(path) {
  const folder = scratch();
  cpSync(path, folder.path, { recursive: true });
  return folder;
}

/** A scratch copy of a tiny run that was saved after 6 updates. */
export function storedCheckpoint(format = 1) {
  return copyOf(fileURLToPath(new URL(`../checkpoints/format-${format}`, import.meta.url)));
}

/** Every name in the folder, with the bytes of those that are files. */
export function contentsOf(folder) {
  const entries = readdirSync(folder.path, { withFileTypes: true });
  return Object.fromEntries(
    entries.map((entry) => [
      entry.name,
      entry.isFile() ? readFileSync(folder.at(entry.name), 'latin1') : 'a folder',
    ]),
  );
}

export function trainerIn({ at }, options, logger) {
  const own = { config: [at('config.yml')], 'relative-paths': true, model: at('model.npz') };
  return new Trainer({ ...own, ...options }, { logger });
}
