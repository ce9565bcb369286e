// Replaces several files of one folder, all or none. They are written into ANCHOR.saving/, and a marker
// file there commits them: from then on they are moved into place, now or after a crash.
// No folder is renamed, which a mounted bucket may refuse.
// The caller sees to it that an anchor has one writer at a time.
import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { replaceFile, syncFolder } from './files.js';

const MARKER = '.committed';

const stagingFolder = (anchor: string): string => `${anchor}.saving`;

/** Says where to write the next version of a file that lies beside the anchor. */
export type Stage = (path: string) => string;

/** The folder whose files wait to be moved into place, if there is one. */
function committedFolder(anchor: string): string | undefined {
  // A checkpoint of format 1 is committed by this name, and has no marker.
  if (existsSync(`${anchor}.saved`)) return `${anchor}.saved`;
  return existsSync(join(stagingFolder(anchor), MARKER)) ? stagingFolder(anchor) : undefined;
}

async function removeFolder(folder: string): Promise<void> {
  // First, or a crash could leave some of the files committed.
  await rm(join(folder, MARKER), { force: true });
  await rm(folder, { recursive: true, force: true });
}

async function moveIntoPlace(folder: string): Promise<void> {
  const home = dirname(folder);
  // The committed folder must be on the disk before any of the old files is gone.
  await syncFolder(home);
  for (const name of await readdir(folder)) {
    if (name !== MARKER) await rename(join(folder, name), join(home, name));
  }
  await syncFolder(home);
  await removeFolder(folder);
}

/** `write` must sync what it writes, as `replaceFile` does. */
export async function replaceTogether(
  anchor: string,
  write: (stage: Stage) => Promise<unknown>,
): Promise<void> {
  const folder = stagingFolder(anchor);
  await mkdir(folder);
  try {
    await write((path) => join(folder, basename(path)));
    await replaceFile(join(folder, MARKER), '');
  } catch (error) {
    await removeFolder(folder);
    throw error;
  }
  await moveIntoPlace(folder);
}

/** Completes a replacement that a crash interrupted after its commit, and undoes any other. */
export async function settleReplacement(anchor: string): Promise<void> {
  const committed = committedFolder(anchor);
  if (committed) await moveIntoPlace(committed);
  await removeFolder(stagingFolder(anchor));
}

/** Where the last committed version of a file lies, for a reader that may not settle anything. */
export function committedPath(anchor: string, path: string): string {
  const folder = committedFolder(anchor);
  const waiting = folder && join(folder, basename(path));
  return waiting && existsSync(waiting) ? waiting : path;
}
