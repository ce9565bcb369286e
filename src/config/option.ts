// How an option is declared. Values arrive as text from flags and YAML, or typed from the API.
import { parseDuration } from './duration.js';

export interface Option<T> {
  /** Converts a given value. `undefined` refuses it. */
  parse(value: unknown): T | undefined;
  /** What `parse` accepts, in words that follow "must be". */
  expected: string;
  default: T;
  help: string;
  form: 'flag' | 'value' | 'list';
  /** The one-letter flag. */
  alias?: string;
  /** The value when the flag is given with none. */
  implicit?: T;
  /** Whether `relative-paths` applies to it. */
  isPath?: boolean;
  /** What to add to the error when a value is not accepted. */
  otherwise?: string;
  /** Whether it is graphgroup's own, which Marian would refuse. */
  own?: boolean;
  /**
   * The `IdleRule`s that say when it has no effect. The log gives the first reason that one returns.
   * `[]` has them checked one by one: to compare them, tsc would need the type that is being declared.
   */
  idle?: [] | ((run: never) => string | false | undefined)[];
  /** Options that this one's value stands for. As in Marian, they yield to all configs if it is in one, and to flags. */
  expand?(value: T): Record<string, unknown>;
  /** Rewrites a config that was written for another command or another folder. `flags` will override it. */
  adapt?(
    config: Record<string, unknown>,
    flags: Record<string, unknown>,
    file: string,
  ): AdaptedConfig | undefined;
}

export interface AdaptedConfig {
  config: Record<string, unknown>;
  /** Lines for the log, on the options that were taken out or changed. */
  notes: string[];
}

export type Declarations = Record<string, Option<unknown>>;
export type Values<D extends Declarations> = { [Name in keyof D]: D[Name]['default'] };

type Extras<T> = Omit<Option<T>, 'parse' | 'expected' | 'default' | 'help' | 'form'>;

interface Bounds {
  min?: number;
  max?: number;
  /** An upper bound that is itself out of range. */
  below?: number;
}

/** Takes all that yaml-cpp, which reads Marian's configs, takes for a boolean. */
export function parseBoolean(value: unknown): boolean | undefined {
  if (typeof value !== 'string') return typeof value === 'boolean' ? value : undefined;
  if (/^(true|yes|on|y|1)$/i.test(value)) return true;
  return /^(false|no|off|n|0)$/i.test(value) ? false : undefined;
}

export function flag(fallback: boolean, help: string, extras?: Extras<boolean>): Option<boolean> {
  const expected = 'true or false';
  return { parse: parseBoolean, expected, default: fallback, help, form: 'flag', ...extras };
}

function numeric(
  kind: string,
  isOfKind: (value: unknown) => boolean,
  fallback: number,
  help: string,
  { min = 0, max = Infinity, below = Infinity, ...extras }: Bounds & Extras<number> = {},
): Option<number> {
  const limits = [
    min > -Infinity && `at least ${min}`,
    max < Infinity && `at most ${max}`,
    below < Infinity && `less than ${below}`,
  ].filter(Boolean);
  function fromText(value: unknown): unknown {
    if (typeof value !== 'string' || !value.trim()) return value;
    // Configs in use say `exponential-smoothing: true` for what the bare flag means.
    return /^true$/i.test(value) ? extras.implicit : Number(value);
  }
  function parse(value: unknown): number | undefined {
    const number = fromText(value) as number;
    return isOfKind(number) && number >= min && number <= max && number < below
      ? number
      : undefined;
  }
  const expected = limits.length > 0 ? `${kind} (${limits.join(' and ')})` : kind;
  return { parse, expected, default: fallback, help, form: 'value', ...extras };
}

/** A number, not negative unless `min` says so. */
export const real = numeric.bind(null, 'a number', Number.isFinite);
export const count = numeric.bind(null, 'a whole number', Number.isSafeInteger);

/** What a text must pass, such as a regular expression, and the same in words. */
type Pattern = [Pick<RegExp, 'test'>, expected: string];

export function text(
  fallback: string,
  help: string,
  { pattern = [/^/, 'text'], ...extras }: Extras<string> & { pattern?: Pattern } = {},
): Option<string> {
  const [check, expected] = pattern;
  function parse(value: unknown): string | undefined {
    const isText = typeof value === 'string' || Number.isFinite(value);
    return isText && check.test(String(value)) ? String(value) : undefined;
  }
  return { parse, expected, default: fallback, help, form: 'value', ...extras };
}

export function path(fallback: string, help: string, extras?: Extras<string>): Option<string> {
  return { ...text(fallback, help, extras), expected: 'a path', isPath: true };
}

export function choice<const T extends string>(
  choices: readonly T[],
  fallback: NoInfer<T>,
  help: string,
  extras?: Extras<NoInfer<T>>,
): Option<T> {
  const expected = `one of ${choices.map((name) => name || '""').join(', ')}`;
  const parse = (value: unknown): T | undefined => choices.find((name) => name === value);
  return { parse, expected, default: fallback, help, form: 'value', ...extras };
}

/** A length of training, such as `400u`; with `several`, any number of them between commas. */
export function duration(
  fallback: string,
  help: string,
  { several, ...extras }: Extras<string> & { several?: boolean } = {},
): Option<string> {
  function test(value: string): boolean {
    // With a unit on each part, 10,000u cannot be taken for 10 and 0.
    const parts = several ? value.split(',') : [value];
    return parts.every(
      (part) => parseDuration(part) && (parts.length === 1 || /[ute]$/.test(part)),
    );
  }
  const one = 'a whole number with a unit: u (updates), t (target words) or e (epochs)';
  const expected = several ? `${one}, or several such between commas` : one;
  return text(fallback, help, { pattern: [{ test }, expected], ...extras });
}

/** Any number of what `item` declares, up to `most`. One value alone counts as a list of one. */
export function list<T>(
  { implicit, expand: _expand, ...item }: Option<T>,
  fallback: NoInfer<T>[] = [],
  most = Infinity,
): Option<T[]> {
  return {
    ...item,
    parse(value) {
      const items = (value === '' ? [] : [value].flat()).map(item.parse);
      return items.length > most || items.includes(undefined) ? undefined : (items as T[]);
    },
    expected: `a list${most < Infinity ? ` of up to ${most} values` : ''}, each ${item.expected}`,
    default: fallback,
    form: 'list',
    implicit: implicit === undefined ? undefined : [implicit],
  };
}

/** A mapping inside one option's value, in the order of `fields`. One unknown or bad field refuses it. */
export function parseFields<D extends Declarations>(
  fields: D,
  value: unknown,
): Partial<Values<D>> | undefined {
  const given: Record<string, unknown> = Object(value);
  if (!Object.keys(given).every((name) => Object.hasOwn(fields, name))) return undefined;
  const entries = Object.entries(fields)
    .filter(([name]) => given[name] !== undefined)
    .map(([name, { parse }]) => [name, parse(given[name])]);
  return entries.some(([, parsed]) => parsed === undefined)
    ? undefined
    : Object.fromEntries(entries);
}
