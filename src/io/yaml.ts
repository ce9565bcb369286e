import {
  DEFAULT_SCHEMA,
  dump,
  FAILSAFE_SCHEMA,
  load,
  type LoadOptions,
  Type,
  YAMLException,
} from 'js-yaml';
import { LIMITS, pastLimit } from '../common/limits.js';

const NULL = new Type('tag:yaml.org,2002:null', {
  kind: 'scalar',
  resolve: (text) => /^(~|null|Null|NULL)$/.test(text),
  construct: () => null,
});
const TEXT_OR_NULL = FAILSAFE_SCHEMA.extend({ implicit: [NULL] });

/**
 * A YAML mapping with every scalar as text. An alias shares its anchor's value, so the result may be
 * cyclic, or vast when it is walked.
 */
export function parseMapping(text: string, options?: LoadOptions): Record<string, unknown> {
  const settings = { schema: FAILSAFE_SCHEMA, maxDepth: LIMITS.yamlDepth, ...options };
  let parsed: unknown;
  try {
    parsed = load(text, settings) ?? {};
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const reason = error.reason.includes('maxDepth') ? tooDeep().message : error.reason;
    throw new Error(error.mark ? `${reason} at line ${error.mark.line + 1}` : reason, {
      cause: error,
    });
  }
  if (typeof parsed !== 'object' || Array.isArray(parsed)) {
    throw new Error('Expected lines of the form "name: value"');
  }
  return parsed as Record<string, unknown>;
}

function tooDeep(): Error {
  return pastLimit('it nests', LIMITS.yamlDepth, 'levels');
}

function requireSmallExpansion(document: unknown): void {
  let size = 0;
  function visit(value: unknown, depth: number): void {
    size += 1 + (typeof value === 'string' ? value.length : 0);
    if (size > LIMITS.expandedYaml)
      throw pastLimit('its aliases expand to', LIMITS.expandedYaml, 'characters');
    if (depth > LIMITS.yamlDepth) throw tooDeep();
    if (typeof value !== 'object' || value === null) return;
    const parts = Array.isArray(value) ? value : Object.entries(value).flat();
    for (const part of parts) visit(part, depth + 1);
  }
  visit(document, 1);
}

/**
 * Options, with every scalar but null as text, since what a value means is for its reader to say:
 * in a config, `n` may be a boolean or a layer normalisation.
 */
export function parseYaml(text: string): Record<string, unknown> {
  const parsed = parseMapping(text, { schema: TEXT_OR_NULL });
  requireSmallExpansion(parsed);
  return parsed;
}

/** YAML 1.1 has numbers that js-yaml does not know: `1_000`, `0x_f`, and `1_0:30` in base 60. */
const OLDER_NUMBER = new Type('!older-number', {
  kind: 'scalar',
  resolve: (text) => /^[-+]?((\d|\.[\d_])[\d_.:]*([eE][-+]?\d+)?|0[box][\da-fA-F_]+)$/.test(text),
});
const QUOTING = DEFAULT_SCHEMA.extend({ implicit: [OLDER_NUMBER] });

/** Quotes whatever a YAML 1.1 reader, such as Marian's or Python's, could take for something else. */
export function formatYaml(value: unknown): string {
  return dump(value, {
    schema: QUOTING,
    lineWidth: -1,
    noRefs: true,
    quotingType: '"',
    skipInvalid: true,
  });
}
