// Turns config files and given values into checked options.
import { dirname, resolve } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import { excerpt, inContext } from '../common/errors.js';
import { filterKeys, mapValues } from '../common/records.js';
import { readConfigFile } from './config-file.js';
import { type Declarations, flag, list, path, type Values } from './option.js';
import { judgeUnsupported, type UnsupportedOptions } from './unsupported.js';

export const configOptions = {
  config: list(
    path('', 'YAML files of options. Later files override earlier ones, and flags override all', {
      alias: 'c',
    }),
  ),
  'relative-paths': flag(false, "Paths in a config file start from that file's folder"),
  'interpolate-env-vars': flag(false, 'Replace ${NAME} in paths with that environment variable'),
};

/** Values that stand for a stream, no file, or a field of a TSV file, where a path could be. */
const NOT_A_PATH = /^(|-|stdin|stdout|none|\d)$/;

export type Raw = Record<string, unknown>;

export interface Resolved<D extends Declarations> {
  /** Every option, with defaults filled in. */
  values: Values<D>;
  /** Only the options that a file or the caller gave. */
  given: Partial<Values<D>>;
  /** Lines for the log, on options that were given and have no effect. */
  notes: string[];
  /** The config files that were read. */
  configs: string[];
}

/** Checks and converts those options of `raw` that are declared. */
export function checkOptions<D extends Declarations>(
  declarations: D,
  raw: Raw,
): Partial<Values<D>> {
  const entries = Object.entries(declarations).flatMap(([name, { parse, expected, otherwise }]) => {
    if (raw[name] === undefined || raw[name] === null) return [];
    const value = parse(raw[name]);
    if (value !== undefined) return [[name, value]];
    const complaint = `Option "${name}" must be ${expected}, not ${excerpt(JSON.stringify(raw[name]))}`;
    throw new Error(otherwise ? `${complaint}. ${otherwise}` : complaint);
  });
  return Object.fromEntries(entries);
}

export function defaultsOf<D extends Declarations>(declarations: D): Values<D> {
  return mapValues(declarations, (option) => option.default) as Values<D>;
}

/** The values of the options that `declarations` has, out of a larger set. */
export function pickOptions<D extends Declarations, T extends Partial<Values<D>> | Raw>(
  declarations: D,
  values: T,
): Pick<T, keyof D & keyof T> {
  const picked = filterKeys(values, (name) => Object.hasOwn(declarations, name));
  return picked as Pick<T, keyof D & keyof T>;
}

function requireKnown(names: string[], raw: Raw): void {
  const unknown = Object.keys(raw).find((name) => !names.includes(name));
  if (unknown === undefined) return;
  const nearest = closest(unknown, names);
  const isNear = names.length > 0 && distance(unknown, nearest) <= Math.max(2, unknown.length / 3);
  throw new Error(
    `Unknown option "${excerpt(unknown)}"${isNear ? `. Did you mean "${nearest}"?` : ''}`,
  );
}

function interpolate(text: string): string {
  return text.replaceAll(/\$\{([^}]*)\}/g, (_, name: string) => {
    const value = process.env[name];
    if (value === undefined)
      throw new Error(`The environment variable ${name} in ${text} is not set`);
    return value;
  });
}

/** Changes each path in the options `names`. Empty text stays, as does a value that is no text. */
export function mapPaths(
  config: Raw,
  names: string[],
  change: (path: string, name: string) => string,
): Raw {
  return mapValues(config, (value, name) => {
    const changed = (item: unknown): unknown =>
      names.includes(name) && typeof item === 'string' && item !== '' ? change(item, name) : item;
    return Array.isArray(value) ? value.map(changed) : changed(value);
  });
}

/** Reads the files that `raw.config` names, and lays the rest of `raw` over them. */
export function resolveOptions<D extends Declarations>(
  declarations: D,
  raw: Raw,
  unsupported: UnsupportedOptions = {},
): Resolved<D> {
  const names = [...Object.keys(declarations), ...Object.keys(unsupported)];
  const paths = names.filter((name) => declarations[name]?.isPath);

  /** One file's options or the caller's, checked. */
  function layerOf(options: Raw): Raw {
    requireKnown(names, options);
    const others = filterKeys(options, (name) => Object.hasOwn(unsupported, name));
    return { ...others, ...checkOptions(declarations, options) };
  }

  /** The options, over those that their presets stand for. */
  function withPresets(layer: Raw): Raw {
    const presets = Object.entries(layer).map(([name, value]) =>
      declarations[name]?.expand?.(value),
    );
    return Object.assign({}, ...presets, layer);
  }

  const flags = layerOf(raw);
  const notes: string[] = [];

  function adapted(config: Raw, file: string): Raw {
    for (const option of Object.values(declarations)) {
      const result = option.adapt?.(config, flags, file);
      config = result?.config ?? config;
      notes.push(...(result?.notes ?? []));
    }
    return config;
  }

  let interpolates = flags['interpolate-env-vars'];
  const expanded = (text: string): string => (interpolates ? interpolate(text) : text);

  const configs = ((flags.config ?? []) as string[]).map(expanded);
  const layers = configs.map((file) => {
    const options = readConfigFile(file);
    try {
      const layer = layerOf(adapted(options, file));
      if (String(layer.config ?? ''))
        throw new Error('A config file cannot name others: give them all to -c');
      interpolates = flags['interpolate-env-vars'] ?? layer['interpolate-env-vars'] ?? interpolates;
      if (!(flags['relative-paths'] ?? layer['relative-paths'])) return layer;
      return mapPaths(layer, paths, (text) =>
        NOT_A_PATH.test(text) ? text : resolve(dirname(file), expanded(text)),
      );
    } catch (error) {
      throw inContext(file, error);
    }
  });

  const layered = { ...withPresets(Object.assign({}, ...layers)), ...withPresets(flags) };
  const merged = mapPaths(layered, paths, expanded);
  notes.push(...judgeUnsupported(unsupported, merged));
  // These three have done their work, and must not do it again if the result is used as a config.
  for (const name of Object.keys(configOptions)) delete merged[name];
  const given = pickOptions(declarations, merged) as Partial<Values<D>>;
  return { values: { ...defaultsOf(declarations), ...given }, given, notes, configs };
}
