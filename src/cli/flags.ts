// Reads a command's flags. Their values stay text, and are checked as a config file's are.
import yargs from 'yargs';
import { mapValues } from '../common/records.js';
import type { Declarations, Option } from '../config/option.js';
import type { Raw } from '../config/resolve.js';
import type { UnsupportedOptions } from '../config/unsupported.js';

function valueOf(name: string, given: string | string[], option: Option<unknown>): unknown {
  if (option.form === 'list') return given.length === 0 ? (option.implicit ?? given) : given;
  // Of a flag that is repeated, the last counts.
  const value = [given].flat().at(-1);
  if (value !== '') return value;
  if (option.form === 'flag') return true;
  if (option.implicit !== undefined) return option.implicit;
  if (option.parse('') !== undefined) return '';
  throw new Error(`Option "${name}" needs a value: ${option.expected}`);
}

/** Stands for a value that begins with a dash, which yargs would take for a flag. */
const DASH = '\0';

/** Marian takes `-` for standard input, `-1e-3` for a number, and `"--a=1 --b=2"` for one value. */
function isDashedValue(arg: string, previous: string): boolean {
  return (
    /^-(\.?\d|$)/.test(arg) || (arg.startsWith('--') && previous === '--sentencepiece-options')
  );
}

export function parseFlags(
  args: string[],
  declarations: Declarations,
  unsupported: UnsupportedOptions = {},
  positional?: string,
): Raw {
  const known = { ...unsupported, ...declarations };
  const parser = yargs(args.map((arg, i) => (isDashedValue(arg, args[i - 1]) ? DASH + arg : arg)))
    .parserConfiguration({
      'boolean-negation': false,
      'camel-case-expansion': false,
      'dot-notation': false,
      'parse-numbers': false,
      'parse-positional-numbers': false,
      'strip-aliased': true,
    })
    .help(false)
    .version(false);
  for (const [name, { form, alias }] of Object.entries(known)) {
    if (name !== 'version') parser.option(name, { type: 'string', array: form === 'list', alias });
  }
  const { _: strays, $0: _program, ...flags } = parser.parseSync();
  const restore = (value: unknown): string => String(value).replace(DASH, '');
  if (positional) flags[positional] = [flags[positional] ?? [], strays].flat();
  else if (strays.length > 0 && Object.keys(flags).every((name) => Object.hasOwn(known, name))) {
    throw new Error(
      `Unexpected argument "${restore(strays[0])}": it follows no option that takes it`,
    );
  }
  return mapValues(flags, (parsed, name) => {
    const given = Array.isArray(parsed) ? parsed.map(restore) : restore(parsed);
    // As in Marian, `[]` is the empty list, so that a flag can clear a list of a config.
    if (Array.isArray(given) && given.length === 1 && given[0] === '[]') return [];
    if (Object.hasOwn(declarations, name)) return valueOf(name, given, declarations[name]);
    // An option that is not supported is switched on by its bare flag.
    return given.length === 0 ? true : given;
  });
}
