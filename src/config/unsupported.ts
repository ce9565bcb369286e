// Options of Marian that graphgroup knows but does not act on.
import { type IdleOption, noEffectNotes } from './idle.js';
import { type Option, parseBoolean } from './option.js';

type Value = string | number | boolean | (string | number)[];

export interface Unsupported extends Pick<Option<unknown>, 'form' | 'alias'> {
  /** An ignored option has no meaning here. A refused one would change results. */
  verdict: 'ignored' | 'refused';
  reason: string;
  /** Marian's default, which is accepted even of a refused option: saved configs list them all. */
  usual: Value;
}

export type UnsupportedOptions = Record<string, Unsupported>;

/** `defaults` has Marian's default for each name. A name may end in its short flag, as `,w`. */
function declare(
  verdict: Unsupported['verdict'],
  reason: string,
  defaults: Record<string, Value>,
): UnsupportedOptions {
  const entries = Object.entries(defaults).map(([names, usual]) => {
    const [name, alias] = names.split(',');
    const form = Array.isArray(usual) ? 'list' : typeof usual === 'boolean' ? 'flag' : 'value';
    return [name, { verdict, reason, usual, form, alias }];
  });
  return Object.fromEntries(entries);
}

export const ignored = declare.bind(null, 'ignored');
export const refused = declare.bind(null, 'refused');

function equals(given: unknown, usual: string | number | boolean): boolean {
  if (typeof usual === 'boolean') return parseBoolean(given) === usual;
  if (typeof usual === 'number')
    return given !== '' && Number(String(given).replace(/u$/, '')) === usual;
  return String(given) === usual;
}

function isUsual(given: unknown, usual: Value): boolean {
  if (!Array.isArray(usual)) return equals(given, usual);
  const items = [given].flat();
  return items.length === usual.length && usual.every((item, i) => equals(items[i], item));
}

/** Throws for a refused option. Returns a line for the log for each reason that some are ignored. */
export function judgeUnsupported(
  table: UnsupportedOptions,
  given: Record<string, unknown>,
): string[] {
  const idle: IdleOption[] = [];
  for (const [name, { verdict, reason, usual }] of Object.entries(table)) {
    if (given[name] === undefined || given[name] === null) continue;
    if (verdict === 'ignored') idle.push({ name, reason });
    else if (!isUsual(given[name], usual))
      throw new Error(`Option "${name}" is not supported: ${reason}`);
  }
  return noEffectNotes(idle);
}
