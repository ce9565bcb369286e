import { join } from 'node:path';
import { someOf } from '../../../common/errors.js';

const OPTION_FOR = { model: '-m', vocabulary: '-v' };

/** The path of the one file among `names`. `pattern` says how such a file is named. */
export function onlyOne(
  folder: string,
  names: string[],
  role: keyof typeof OPTION_FOR,
  pattern: string,
): string {
  // Unpacking may have left the gzipped file beside its contents.
  const found = names.filter(
    (name) => !(name.endsWith('.gz') && names.includes(name.slice(0, -3))),
  );
  if (found.length === 1) return join(folder, found[0]);
  const finding =
    found.length === 0 ? `no ${role} (${pattern})` : `more than one ${role}: ${someOf(found)}`;
  throw new Error(
    `The folder ${folder} has ${finding}. Give the file's own path, as with ${OPTION_FOR[role]}`,
  );
}
