import { readFileSync } from 'node:fs';
import { Pair, parse, stringify, YAMLMap } from 'yaml';
import { inContext, messageOf } from '../common/errors.js';
import { requireFile } from './files.js';

/**
 * A YAML mapping with every scalar as text, or as null where none is written. What a value means is
 * for its reader to say: in a config, `n` may be a boolean or a layer normalisation.
 */
export function parseYaml(text: string): Record<string, unknown> {
  const parsed: unknown = parse(text, { schema: 'failsafe', customTags: ['null'] }) ?? {};
  if (typeof parsed !== 'object' || Array.isArray(parsed)) {
    throw new Error('Expected lines of the form "name: value"');
  }
  return parsed as Record<string, unknown>;
}

/** Reads a text file with `read`, and names the file in any error. */
export function readFileWith<T>(path: string, role: string, read: (text: string) => T): T {
  requireFile(path, role);
  try {
    return read(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    // The lines after the first are an excerpt of the file.
    throw inContext(`Cannot read the ${role} ${path}`, messageOf(error).split(/:?\n/)[0]);
  }
}

export function readYamlFile(path: string, role: string): Record<string, unknown> {
  return readFileWith(path, role, parseYaml);
}

/** Quotes whatever a YAML 1.1 reader, such as Marian's or Python's, could take for something else. */
export function formatYaml(value: unknown): string {
  return stringify(value, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
}

/** A mapping that keeps its order, whatever its keys look like. */
export function formatYamlEntries(entries: [string, unknown][]): string {
  const mapping = new YAMLMap();
  mapping.items = entries.map(([key, value]) => new Pair(key, value));
  return formatYaml(mapping);
}
