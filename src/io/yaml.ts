import { readFileSync } from 'node:fs';
import { dump, FAILSAFE_SCHEMA, load, Type, YAMLException } from 'js-yaml';
import { inContext } from '../common/errors.js';
import { requireFile } from './files.js';

const NULL = new Type('tag:yaml.org,2002:null', {
  kind: 'scalar',
  resolve: (text) => /^(~|null|Null|NULL)$/.test(text),
  construct: () => null,
});
const TEXT_OR_NULL = FAILSAFE_SCHEMA.extend({ implicit: [NULL] });

/**
 * A YAML mapping with every scalar as text, since what a value means is for its reader to say: in a
 * config, `n` may be a boolean or a layer normalisation. With `knowsNull`, `~` and `null` are null.
 */
export function parseYaml(text: string, knowsNull = true): Record<string, unknown> {
  let parsed: unknown;
  try {
    parsed = load(text, { schema: knowsNull ? TEXT_OR_NULL : FAILSAFE_SCHEMA }) ?? {};
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new Error(error.mark ? `${error.reason} at line ${error.mark.line + 1}` : error.reason, {
      cause: error,
    });
  }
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
    throw inContext(`Cannot read the ${role} ${path}`, error);
  }
}

export function readYamlFile(path: string, role: string): Record<string, unknown> {
  return readFileWith(path, role, parseYaml);
}

/** Quotes whatever a YAML 1.1 reader, such as Marian's or Python's, could take for something else. */
export function formatYaml(value: unknown): string {
  return dump(value, { lineWidth: -1, noRefs: true, quotingType: '"', skipInvalid: true });
}
