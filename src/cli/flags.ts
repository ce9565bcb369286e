// Reads a command's flags. Their values stay text, and are checked as a config file's are.
import yargs from 'yargs';
import type { Declarations, Option } from '../config/option.js';

export type Sections = Record<string, Declarations>;

export function describeDefault({ default: value }: Option<unknown>): string {
  return [value].flat().join(' ');
}

function parserFor(args: string[], sections: Sections): ReturnType<typeof yargs> {
  const parser = yargs(args)
    .parserConfiguration({
      'boolean-negation': false,
      'camel-case-expansion': false,
      'dot-notation': false,
      'parse-numbers': false,
      'parse-positional-numbers': false,
      'strip-aliased': true,
    })
    .help(false)
    .version(false)
    .locale('en');
  for (const [heading, declarations] of Object.entries(sections)) {
    for (const [name, option] of Object.entries(declarations)) {
      parser.option(name, {
        type: 'string',
        array: option.form === 'list',
        alias: option.alias,
        group: heading,
      });
    }
  }
  return parser;
}

function valueOf(name: string, given: string | string[], option?: Option<unknown>): unknown {
  if (!option || option.form === 'list') return given;
  // Of a flag that is repeated, the last counts.
  const value = [given].flat().at(-1);
  if (value !== '') return value;
  if (option.form === 'flag') return true;
  if (option.implicit !== undefined) return option.implicit;
  if (option.schema.safeParse('').success) return '';
  throw new Error(`Option "${name}" needs a value: ${option.expected}`);
}

export function parseFlags(args: string[], sections: Sections): Record<string, unknown> {
  const declarations: Declarations = Object.assign({}, ...Object.values(sections));
  const { _: strays, $0: _program, ...flags } = parserFor(args, sections).parseSync();
  const entries = Object.entries(flags as Record<string, string | string[]>);
  if (strays.length > 0 && entries.every(([name]) => Object.hasOwn(declarations, name))) {
    throw new Error(`Unexpected argument "${strays[0]}": it follows no option that takes it`);
  }
  return Object.fromEntries(
    entries.map(([name, given]) => [name, valueOf(name, given, declarations[name])]),
  );
}
