import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inContext } from '../common/errors.js';
import { scriptCommand } from '../common/scripts.js';
import type { Place } from './launch.js';

/** What scripts/setup-mpi.js builds. */
export const MPI_ADDON = join(
  resolve(
    process.env.GRAPHGROUP_MPI_DIR ?? fileURLToPath(new URL('../../build/mpi', import.meta.url)),
  ),
  'mpi.node',
);

export interface MpiAddon {
  /** Returns when all ranks have called it. `listener` gets each transfer that has ended, and each message. */
  start(listener: (id: number, rank: number, message?: Buffer) => void): Place;
  sendMessage(id: number, rank: number, message: Buffer): void;
  /** For these two, the caller must keep the array until the transfer has ended. */
  sendFloats(id: number, rank: number, floats: Float32Array): void;
  receiveFloats(id: number, rank: number, floats: Float32Array): void;
  /** How many signs of life have come from rank 0, whose addon sends several a second. */
  heartbeats(): number;
  /** Whether the listener keeps the process from ending. */
  keepAlive(does: boolean): void;
  /** With `finalize` it waits for all ranks. Without, the launcher ends the others when this one exits. */
  stop(finalize: boolean): void;
}

export const MPI_REMEDY = `Install Open MPI (on Debian: openmpi-bin libopenmpi-dev), then run: ${scriptCommand('setup-mpi')}`;

export function loadMpi(): MpiAddon {
  if (!existsSync(MPI_ADDON)) throw new Error(`the MPI addon is not built. ${MPI_REMEDY}`);
  try {
    const addon = createRequire(import.meta.url)(MPI_ADDON) as MpiAddon;
    if (!addon.heartbeats) throw new Error('it was built for another version of graphgroup');
    return addon;
  } catch (error) {
    throw inContext(`the MPI addon does not load. ${MPI_REMEDY}. The cause`, error);
  }
}
