import type { FileUse } from '../io/file-uses.js';
import type { Declarations } from './option.js';
import type { Raw } from './resolve.js';

/** The options whose files are not just read. `none` is for folders, and text that may be no path. */
export type Accesses = Record<string, Omit<FileUse, 'path' | 'role'> | 'none'>;

const STREAMS: Record<string, Record<string, FileUse>> = {
  read: { stdin: { path: 0, role: 'standard input', access: 'read' } },
  // The shell has opened it, and may have given the same file to standard error.
  write: { stdout: { path: 1, role: 'standard output', access: 'append' } },
};

export const STANDARD_INPUT = STREAMS.read.stdin;
export const STANDARD_OUTPUT = STREAMS.write.stdout;

/** The files that options name. Each is an input unless `accesses` says otherwise, so none can be forgotten. */
export function filesNamedBy(
  declarations: Declarations,
  values: Raw,
  accesses: Accesses,
): FileUse[] {
  return Object.entries(declarations).flatMap(([name, { isPath }]) => {
    const use = accesses[name] ?? { access: 'read' };
    if (!isPath || use === 'none') return [];
    const paths = ([values[name] ?? []].flat() as string[]).filter(Boolean);
    const streamName = use.access === 'read' ? 'stdin' : 'stdout';
    return paths.map((path): FileUse => {
      const stream = [streamName, '-'].includes(path) && STREAMS[use.access]?.[streamName];
      return stream || { ...use, path, role: `option "${name}"` };
    });
  });
}
