import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, mkdtemp, open, readdir, rename, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { inContext } from '../common/errors.js';
import { type Checksum, checksumOf } from './checksum.js';

/** Fails unless `path` can be read as a file. `role` says what it was wanted for. */
export function requireFile(path: string, role: string): void {
  const status = statSync(path, { throwIfNoEntry: false });
  if (!status) throw new Error(`The ${role} ${path} does not exist`);
  if (status.isDirectory()) throw new Error(`The ${role} ${path} is a folder`);
}

/** Puts a folder's list of names on the disk, as syncing a file does its contents. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path);
  try {
    await folder.sync();
  } catch (error) {
    // The answer of a file system that cannot sync a folder.
    if ((error as NodeJS.ErrnoException).code !== 'EINVAL') throw error;
  } finally {
    await folder.close();
  }
}

export type Contents = string | Iterable<Uint8Array>;

async function writeSynced(
  path: string,
  contents: Contents | AsyncIterable<Uint8Array>,
): Promise<Checksum> {
  const pieces = typeof contents === 'string' ? [Buffer.from(contents)] : contents;
  const file = await open(path, 'w');
  try {
    const checksum = await checksumOf(pieces, (piece) => file.writeFile(piece));
    await file.sync();
    return checksum;
  } finally {
    await file.close();
  }
}

/** Writes a file under another name and then renames it, so that no reader or crash sees half of it. */
export async function replaceFile(
  path: string,
  contents: Contents | AsyncIterable<Uint8Array>,
): Promise<Checksum> {
  const unfinished = `${path}.${process.pid}.tmp`;
  try {
    const checksum = await writeSynced(unfinished, contents);
    await rename(unfinished, path);
    await syncFolder(dirname(path));
    return checksum;
  } catch (error) {
    await rm(unfinished, { force: true });
    throw inContext(`Cannot write ${path}`, error);
  }
}

/** Removes what killed processes left while they replaced these files, which share a folder. */
export async function removeUnfinished(paths: string[]): Promise<void> {
  const folder = dirname(paths[0]);
  const names = new Set(paths.map((path) => basename(path)));
  for (const name of await readdir(folder)) {
    const replaced = /^(.*)\.\d+\.tmp$/.exec(name)?.[1];
    if (replaced && names.has(replaced)) await rm(join(folder, name));
  }
}

/** Fails now if writing `path` would fail later for want of a place. */
export function requireWritable(path: string, role: string): void {
  try {
    if (!statSync(dirname(path)).isDirectory()) throw new Error(`${dirname(path)} is no folder`);
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw inContext(`Cannot save the ${role} as ${path}`, error);
  }
}

/** Gives `use` a new folder inside `parent`, or the system's, and removes it afterwards. */
export async function withTemporaryFolder<T>(
  parent: string,
  use: (folder: string) => Promise<T>,
): Promise<T> {
  if (parent) await mkdir(parent, { recursive: true });
  const folder = await mkdtemp(join(parent || tmpdir(), 'graphgroup-'));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true });
  }
}
