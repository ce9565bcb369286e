import { existsSync } from 'node:fs';
import { LIMITS } from '../../../common/limits.js';
import type { Raw } from '../../../config/resolve.js';
import { readFileWith } from '../../../io/small-files.js';

/** Reads a file that holds one JSON object, and names the file in any error, also in one from `read`. */
export function readJson<T>(path: string, role: string, read: (fields: Raw) => T): T {
  const parse = (text: string): T => {
    const value: unknown = JSON.parse(text);
    if (typeof value !== 'object' || value === null || Array.isArray(value))
      throw new Error('it holds no JSON object');
    return read(value as Raw);
  };
  return readFileWith(path, role, parse, LIMITS.jsonBytes);
}

/** A file that is missing counts as empty. */
export function readOptionalJson<T>(path: string, role: string, read: (fields: Raw) => T): T {
  return existsSync(path) ? readJson(path, role, read) : read({});
}

/** In ASCII, since transformers reads some of these files in the system's encoding. */
export function formatJson(value: object): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `${JSON.stringify(value, undefined, 2).replaceAll(/[^\n -~]/g, escape)}\n`;
}
