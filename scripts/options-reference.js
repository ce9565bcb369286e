// The text of docs/options.md, made from the declarations. `npm run docs` writes it.
import { commands } from '#dist/cli/commands.js';
import { describe, describeDefault } from '#dist/cli/help.js';

/** @import { Declarations } from '#dist/config/option.js' */
/** @import { UnsupportedOptions } from '#dist/config/unsupported.js' */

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

/** @param {string[][]} rows The first has the headings. */
function table([headings, ...rows]) {
  const lines = [headings, headings.map(() => '---'), ...rows];
  return lines.map((cells) => `| ${cells.join(' | ')} |\n`).join('');
}

/** @param {Declarations} declarations */
function optionRows(declarations) {
  return Object.entries(declarations).map(([name, option]) => [
    `\`${name}\`${option.alias ? `, \`-${option.alias}\`` : ''}${option.own ? ' †' : ''}`,
    describeDefault(option),
    describe(option).replaceAll('<', '&lt;'),
  ]);
}

/** @param {UnsupportedOptions} unsupported */
function unsupportedRows(unsupported) {
  const rows = new Map();
  for (const [name, { verdict, reason }] of Object.entries(unsupported)) {
    const why = `${verdict === 'ignored' ? 'No effect' : 'Refused'}: ${reason}`;
    rows.set(why, [...(rows.get(why) ?? []), `\`${name}\``]);
  }
  return [...rows].map(([why, names]) => [names.join(', '), why]);
}

export function formatReference() {
  const parts = [INTRODUCTION];
  const listed = new Set();
  /**
   * Splits the options into those that are new and the names of those that an earlier command has listed.
   * @template {object} T
   * @param {Record<string, T>} all
   */
  function split(all) {
    /** @type {Record<string, T>} */
    const options = {};
    const known = [];
    for (const [name, option] of Object.entries(all)) {
      const key = JSON.stringify({ ...option, name, idle: undefined });
      if (listed.has(key)) known.push(`\`${name}\``);
      else options[name] = option;
      listed.add(key);
    }
    return { options, known };
  }

  for (const [name, { usage, summary, sections, unsupported }] of commands) {
    parts.push(`## ${name}\n\n${summary}: \`graphgroup ${name} ${usage}\`\n`);
    for (const [heading, declarations] of Object.entries(sections)) {
      const { options, known } = split(declarations);
      parts.push(`### ${heading}\n`);
      if (Object.keys(options).length > 0)
        parts.push(table([['Option', 'Default', 'Meaning'], ...optionRows(options)]));
      if (known.length > 0) parts.push(`As above: ${known.join(', ')}.\n`);
    }
    if (!unsupported) continue;
    const { options, known } = split(unsupported);
    const rows = unsupportedRows(options);
    parts.push(`### Marian's other options\n`);
    if (rows.length > 0) parts.push(table([['Options', 'Here'], ...rows]));
    if (known.length > 0)
      parts.push('Those that it shares with a command above are treated the same.\n');
  }
  return parts.join('\n');
}
