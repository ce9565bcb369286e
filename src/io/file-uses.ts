// The check, before a command does any work, that nothing it writes lands on a file that matters.
import { type BigIntStats, fstatSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { type Contents, whatIsPrecious } from './precious-files.js';

export interface FileUse {
  /** Or the descriptor of a standard stream, which a shell may have opened on a file. */
  path: string | number;
  /** What the file is to the command, as in `the option "log"`. */
  role: string;
  access: 'read' | 'write' | 'append';
  /** Of an output that the user has named. It may replace only what is like it. */
  contents?: Contents;
  /** Whether `{E}`, `{U}`, `{B}` and `{T}` in the path stand for any number. */
  isTemplate?: boolean;
}

export const PLACEHOLDER = /\{([EUBT])\}/g;
/** As many as Linux follows. */
const MOST_LINKS = 40;

interface Located extends FileUse {
  /** The device and the inode, if the file exists. */
  identity?: string;
  /** Where it is or would be made, with no link in the way. */
  realPath?: string;
  isEmpty: boolean;
}

/** A path that cannot be looked at is for its reader or writer to complain of. */
export function orNothing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

function statusOf(path: string | number): BigIntStats | undefined {
  // Some file systems have inode numbers that a double cannot tell apart.
  const exact = { bigint: true } as const;
  return orNothing(() =>
    typeof path === 'number' ? fstatSync(path, exact) : statSync(path, exact),
  );
}

function identityOf(status?: BigIntStats): string | undefined {
  return status && `${status.dev}:${status.ino}`;
}

export function isSameFile(a: string, b: string): boolean {
  const identity = identityOf(statusOf(a));
  return identity !== undefined && identity === identityOf(statusOf(b));
}

/** As `realpath -m`: the path need not exist, and nor need the target of a link. */
export function realPathOf(path: string, links = 0): string {
  const real = orNothing(() => realpathSync.native(path));
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const folder = realPathOf(dirname(path), links);
  const whole = join(folder, basename(path));
  const target = links < MOST_LINKS && orNothing(() => readlinkSync(whole));
  return target ? realPathOf(resolve(folder, target), links + 1) : whole;
}

/** Nothing for a terminal, a pipe or /dev/null, which have no contents to lose. */
function locate(use: FileUse): Located[] {
  const status = statusOf(use.path);
  if (status && !status.isFile()) return [];
  const realPath = typeof use.path === 'string' ? realPathOf(use.path) : undefined;
  return [{ ...use, identity: identityOf(status), realPath, isEmpty: !status?.size }];
}

function covers({ isTemplate, realPath }: Located, other: Located): boolean {
  if (!realPath || !other.realPath) return false;
  if (!isTemplate) return realPath === other.realPath;
  const literals = realPath.split(PLACEHOLDER).filter((_, i) => i % 2 === 0);
  const pattern = literals
    .map((text) => text.replaceAll(/\W/g, String.raw`\$&`))
    .join(String.raw`\d+`);
  const example = other.isTemplate ? other.realPath.replaceAll(PLACEHOLDER, '1') : other.realPath;
  return new RegExp(`^${pattern}$`).test(example);
}

function collide(a: Located, b: Located): boolean {
  // Any number may read a file, and appended lines do not overwrite one another.
  if (a.access === b.access && a.access !== 'write') return false;
  return (a.identity !== undefined && a.identity === b.identity) || covers(a, b) || covers(b, a);
}

function nameOf({ path, role }: FileUse): string {
  return typeof path === 'number' ? role : `${path} (${role})`;
}

function whatWouldBeLost(written: Located, files: Located[]): string | undefined {
  const other = files.find((each) => each !== written && collide(written, each));
  if (other)
    return `also ${other.access === 'read' ? 'an input' : 'another output'}, ${nameOf(other)}`;
  const { contents, realPath, isEmpty } = written;
  return contents && realPath && !isEmpty ? whatIsPrecious(realPath, contents) : undefined;
}

/** Fails if a file that is written is also read, or written for another purpose, under any name. */
export function requireSeparateFiles(uses: FileUse[]): void {
  const files = uses.flatMap(locate);
  for (const written of files.filter(({ access }) => access !== 'read')) {
    const loss = whatWouldBeLost(written, files);
    if (loss) {
      throw new Error(
        `The output ${nameOf(written)} is ${loss}, and writing would destroy it. Give the output another name, or move that file`,
      );
    }
  }
}
