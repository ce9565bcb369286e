// How an option is declared. Values arrive as text from flags and YAML, or typed from the API.
import { z } from 'zod';
import { parseDuration } from './duration.js';

export interface Option<T> {
  schema: z.ZodType<T>;
  /** What the schema accepts, in words that follow "must be". */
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

type Extras<T> = Pick<Option<T>, 'alias' | 'implicit' | 'otherwise' | 'own' | 'expand' | 'adapt'>;

interface Bounds {
  min?: number;
  max?: number;
  /** An upper bound that is itself out of range. */
  below?: number;
}

// All that yaml-cpp, which reads Marian's configs, takes for a boolean.
export const BOOLEAN = z.stringbool({
  truthy: ['true', 'yes', 'on', 'y', '1'],
  falsy: ['false', 'no', 'off', 'n', '0'],
});

export function flag(fallback: boolean, help: string, extras?: Extras<boolean>): Option<boolean> {
  const schema = z.union([z.boolean(), BOOLEAN]);
  return { schema, expected: 'true or false', default: fallback, help, form: 'flag', ...extras };
}

function numeric(
  kind: string,
  schema: z.ZodNumber,
  fallback: number,
  help: string,
  { min = 0, max, below, ...extras }: Bounds & Extras<number> = {},
): Option<number> {
  const limits = [
    min > -Infinity && `at least ${min}`,
    max !== undefined && `at most ${max}`,
    below !== undefined && `less than ${below}`,
  ].filter(Boolean);
  function fromText(value: unknown): unknown {
    if (typeof value !== 'string' || !value.trim()) return value;
    // Configs in use say `exponential-smoothing: true` for what the bare flag means.
    return /^true$/i.test(value) ? extras.implicit : Number(value);
  }
  return {
    schema: z.preprocess(
      fromText,
      schema
        .min(min)
        .max(max ?? Infinity)
        .lt(below ?? Infinity),
    ),
    expected: limits.length > 0 ? `${kind} (${limits.join(' and ')})` : kind,
    default: fallback,
    help,
    form: 'value',
    ...extras,
  };
}

/** A number, not negative unless `min` says so. */
export const real = numeric.bind(null, 'a number', z.number());
export const count = numeric.bind(null, 'a whole number', z.int());

export function text(
  fallback: string,
  help: string,
  { pattern, ...extras }: Extras<string> & { pattern?: [RegExp, expected: string] } = {},
): Option<string> {
  const [regex, expected] = pattern ?? [/^/, 'text'];
  return {
    schema: z
      .union([z.string(), z.number().transform(String)])
      .refine((value) => regex.test(value)),
    expected,
    default: fallback,
    help,
    form: 'value',
    ...extras,
  };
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
  return { schema: z.enum(choices), expected, default: fallback, help, form: 'value', ...extras };
}

/** A length of training, such as `400u`; with `several`, any number of them between commas. */
export function duration(
  fallback: string,
  help: string,
  { several, ...extras }: Extras<string> & { several?: boolean } = {},
): Option<string> {
  const schema = z.union([z.string(), z.number().transform(String)]).refine((value) => {
    // With a unit on each part, 10,000u cannot be taken for 10 and 0.
    const parts = several ? value.split(',') : [value];
    return parts.every(
      (part) => parseDuration(part) && (parts.length === 1 || /[ute]$/.test(part)),
    );
  });
  const one = 'a whole number with a unit: u (updates), t (target words) or e (epochs)';
  const expected = several ? `${one}, or several such between commas` : one;
  return { schema, expected, default: fallback, help, form: 'value', ...extras };
}

/** Any number of what `item` declares, up to `most`. One value alone counts as a list of one. */
export function list<T>(
  item: Option<T>,
  fallback: NoInfer<T>[] = [],
  most = Infinity,
): Option<T[]> {
  const { alias, help, isPath, otherwise } = item;
  return {
    schema: z.preprocess(
      (value) => (value === '' ? [] : [value].flat()),
      z.array(item.schema).max(most),
    ),
    expected: `a list${most < Infinity ? ` of up to ${most} values` : ''}, each ${item.expected}`,
    default: fallback,
    help,
    form: 'list',
    alias,
    isPath,
    otherwise,
  };
}
