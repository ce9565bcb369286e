// flock(2), which the system lets go however a process ends, so a lock file that is left over blocks nothing.
import { closeSync, fstatSync, openSync, rmSync, statSync } from 'node:fs';
import { nativeBuild } from './addon.js';

type OnFailure = (error: unknown) => void;

function tryLock(descriptor: number, onNoLocks: OnFailure): boolean {
  const { addon } = nativeBuild();
  try {
    if (!addon) throw new Error('the native addon is not in use');
    return addon.tryLockFile(descriptor);
  } catch (error) {
    onNoLocks(error);
    return true;
  }
}

function isAt(path: string, descriptor: number): boolean {
  // A double cannot tell Lustre's inode numbers apart.
  const { ino } = fstatSync(descriptor, { bigint: true });
  return statSync(path, { bigint: true, throwIfNoEntry: false })?.ino === ino;
}

/**
 * Returns the function that unlocks and removes the file, or nothing if another has the lock.
 * Where there are no locks, it tells `onNoLocks` why, and goes on as if it had one.
 */
export function lockFile(path: string, onNoLocks: OnFailure): (() => void) | undefined {
  const descriptor = openSync(path, 'a');
  const isLocked = tryLock(descriptor, onNoLocks);
  if (!isLocked || !isAt(path, descriptor)) {
    closeSync(descriptor);
    // A holder that ended just now has removed the file that was opened here, whose lock guards nothing.
    return isLocked ? lockFile(path, onNoLocks) : undefined;
  }
  return () => {
    if (isAt(path, descriptor)) rmSync(path);
    closeSync(descriptor);
  };
}
