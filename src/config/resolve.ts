// Turns config files and given values into checked options.
import { dirname, resolve } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import { inContext } from '../common/errors.js';
import { readYamlFile } from '../io/yaml.js';
import { type Declarations, flag, list, type Option, path, type Values } from './option.js';

export const configOptions = {
  config: list(
    path('', 'YAML files of options. Later files override earlier ones, and flags override all', {
      alias: 'c',
    }),
  ),
  'relative-paths': flag(false, "Take a config file's paths from that file's folder"),
};

/** Values that stand for a stream or for no file, where a path could be. */
const NOT_PATHS = new Set(['', '-', 'stdin', 'stdout', 'none']);

type Raw = Record<string, unknown>;

export interface Resolved<D extends Declarations> {
  /** Every option, with defaults filled in. */
  values: Values<D>;
  /** Only the options that a file or the caller gave. */
  given: Partial<Values<D>>;
}

function declarationOf(declarations: Declarations, name: string): Option<unknown> {
  if (Object.hasOwn(declarations, name)) return declarations[name];
  const nearest = closest(name, Object.keys(declarations));
  const isNear = distance(name, nearest) <= Math.max(2, name.length / 3);
  throw new Error(`Unknown option "${name}"${isNear ? `. Did you mean "${nearest}"?` : ''}`);
}

/** Checks and converts the options that are present in `raw`. */
export function checkOptions<D extends Declarations>(
  declarations: D,
  raw: Raw,
): Partial<Values<D>> {
  const entries = Object.entries(raw).flatMap(([name, value]) => {
    const { schema, expected } = declarationOf(declarations, name);
    if (value === undefined || value === null) return [];
    const result = schema.safeParse(value);
    if (result.success) return [[name, result.data]];
    throw new Error(`Option "${name}" must be ${expected}, not ${JSON.stringify(value)}`);
  });
  return Object.fromEntries(entries);
}

export function defaultsOf<D extends Declarations>(declarations: D): Values<D> {
  const entries = Object.entries(declarations).map(([name, option]) => [name, option.default]);
  return Object.fromEntries(entries);
}

/** The values of the options that `declarations` has, out of a larger set. */
export function pickOptions<D extends Declarations, T extends Partial<Values<D>> | Raw>(
  declarations: D,
  values: T,
): Pick<T, keyof D & keyof T> {
  const entries = Object.entries(values).filter(([name]) => Object.hasOwn(declarations, name));
  return Object.fromEntries(entries) as Pick<T, keyof D & keyof T>;
}

function readConfig(declarations: Declarations, file: string, flags: Raw): Raw {
  const raw = readYamlFile(file, 'config file');
  try {
    const values: Raw = checkOptions(declarations, raw);
    if (values.config) throw new Error('A config file cannot name others: give them all to -c');
    if (!(flags['relative-paths'] ?? values['relative-paths'])) return values;
    const locate = (value: string): string =>
      NOT_PATHS.has(value) ? value : resolve(dirname(file), value);
    for (const [name, value] of Object.entries(values)) {
      if (!declarations[name].isPath) continue;
      values[name] = Array.isArray(value) ? value.map(locate) : locate(value as string);
    }
    return values;
  } catch (error) {
    throw inContext(file, error);
  }
}

/** Reads the files that `raw.config` names, and lays the rest of `raw` over them. */
export function resolveOptions<D extends Declarations>(declarations: D, raw: Raw): Resolved<D> {
  const flags: Raw = checkOptions(declarations, raw);
  const files = (flags.config ?? []) as string[];
  const configs = files.map((file) => readConfig(declarations, file, flags));
  const given = Object.assign({}, ...configs, flags) as Partial<Values<D>>;
  return { values: { ...defaultsOf(declarations), ...given }, given };
}
