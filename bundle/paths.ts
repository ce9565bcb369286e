import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The unpacked bundle or the clone, which are laid out alike. This file runs from build/bundle/. */
export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function inRoot(path: string): string {
  return join(ROOT, path);
}
