// The text of docs/options.md, made from the declarations. `npm run docs` writes it.
import type { Declarations, Option } from '../config/option.js';
import type { UnsupportedOptions } from '../config/unsupported.js';
import { commands } from './commands.js';
import { describe, describeDefault } from './help.js';

const INTRODUCTION = `# Options

Each option is a flag, \`--name value\`, and a key of a YAML config, \`name: value\`. Those marked † are
graphgroup's own. A length of training takes a unit: \`u\` updates, \`t\` target words or \`e\` epochs, as in
\`400u\` or \`1.5Gt\` (k, M, G and T are powers of 1000). A token is a word, or a piece of one, as the vocabulary
cuts the text. A device is a GPU or one CPU core. A sublayer is one attention or feed-forward block. A .spm is a
SentencePiece vocabulary, which cuts raw text into pieces. \`</s>\` is the token that ends a sentence.

Marian's other options are listed after each command. One with **no effect** is named in the log. One that is
**refused** ends the command, unless it has Marian's default value.

This page is made from the declarations by \`npm run docs\`.
`;

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |\n`;
  return [headings, headings.map(() => '---'), ...rows].map(line).join('');
}

function optionRows(declarations: Declarations): string[][] {
  return Object.entries(declarations).map(([name, option]) => [
    `\`${name}\`${option.alias ? `, \`-${option.alias}\`` : ''}${option.own ? ' †' : ''}`,
    describeDefault(option),
    describe(option).replaceAll('<', '&lt;'),
  ]);
}

function unsupportedRows(unsupported: UnsupportedOptions): string[][] {
  const rows = new Map<string, string[]>();
  for (const [name, { verdict, reason }] of Object.entries(unsupported)) {
    const why = `${verdict === 'ignored' ? 'No effect' : 'Refused'}: ${reason}`;
    rows.set(why, [...(rows.get(why) ?? []), `\`${name}\``]);
  }
  return [...rows].map(([why, names]) => [names.join(', '), why]);
}

export function formatReference(): string {
  const parts = [INTRODUCTION];
  const listed = new Set<string>();
  const keyOf = ([name, option]: [string, object]): string =>
    JSON.stringify({ ...option, name, idle: undefined });
  /** Splits off the options that an earlier command has listed, and words those. */
  function fresh<T extends object>(options: Record<string, T>): [Record<string, T>, string[]] {
    const entries = Object.entries(options);
    const known = entries.filter((entry) => listed.has(keyOf(entry)));
    const unknown = entries.filter((entry) => !listed.has(keyOf(entry)));
    for (const entry of entries) listed.add(keyOf(entry));
    return [Object.fromEntries(unknown), known.map(([name]) => `\`${name}\``)];
  }

  for (const [name, { usage, summary, sections, unsupported }] of commands) {
    parts.push(`## ${name}\n\n${summary}: \`graphgroup ${name} ${usage}\`\n`);
    for (const [heading, declarations] of Object.entries(sections)) {
      const [options, known] = fresh<Option<unknown>>(declarations);
      parts.push(`### ${heading}\n`);
      if (Object.keys(options).length > 0)
        parts.push(table(['Option', 'Default', 'Meaning'], optionRows(options)));
      if (known.length > 0) parts.push(`As above: ${known.join(', ')}.\n`);
    }
    if (!unsupported) continue;
    const [options, known] = fresh(unsupported);
    const rows = unsupportedRows(options);
    parts.push(`### Marian's other options\n`);
    if (rows.length > 0) parts.push(table(['Options', 'Here'], rows));
    if (known.length > 0)
      parts.push('Those that it shares with a command above are treated the same.\n');
  }
  return parts.join('\n');
}
