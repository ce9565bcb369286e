import type { FileUse } from '../io/file-uses.js';
import type { Declarations } from './option.js';
import type { Raw } from './resolve.js';

/** The options whose files are not just read. `none` is for folders, and text that may be no path. */
export type Accesses = Record<string, Omit<FileUse, 'path' | 'role'> | 'none'>;

export const STANDARD_INPUT: FileUse = { path: 0, role: 'standard input', access: 'read' };
/** The shell has opened it, and may have given the same file to standard error. */
export const STANDARD_OUTPUT: FileUse = { path: 1, role: 'standard output', access: 'append' };

/** The files that options name. Each is an input unless `accesses` says otherwise, so none can be forgotten. */
export function filesNamedBy(
  declarations: Declarations,
  values: Raw,
  accesses: Accesses,
): FileUse[] {
  return Object.entries(declarations).flatMap(([name, { isPath }]) => {
    const use = accesses[name] ?? { access: 'read' };
    if (!isPath || use === 'none') return [];
    // Numbers may follow a path, as in the option `shortlist`.
    const paths = [values[name]]
      .flat()
      .filter((item) => typeof item === 'string' && item !== '') as string[];
    return paths.map((path): FileUse => {
      if (use.access === 'read' && ['stdin', '-'].includes(path)) return STANDARD_INPUT;
      if (use.access === 'write' && ['stdout', '-'].includes(path)) return STANDARD_OUTPUT;
      return { ...use, path, role: `option "${name}"` };
    });
  });
}
