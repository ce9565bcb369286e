import type { Option } from '../config/option.js';
import type { Command } from './commands.js';

const WIDTH = 100;
const INDENT = ' '.repeat(6);

export function describeDefault({ default: value }: Option<unknown>): string {
  return value === false ? '' : [value].flat().join(' ');
}

/** The help, followed by what the values may be where they are choices, lengths or letters. */
export function describe({ help, expected }: Option<unknown>): string {
  const values = /(one of|a whole number with a unit|up to \d+ letters).*/.exec(expected)?.[0];
  return values
    ? `${help}. ${values[0].toUpperCase()}${values.slice(1).replace('"", ', '')}`
    : help;
}

function wrap(text: string): string {
  const line = new RegExp(`(.{1,${WIDTH - INDENT.length}})(?: |$)`, 'g');
  return text.replaceAll(line, `${INDENT}$1\n`);
}

function entry(name: string, option: Option<unknown>): string {
  const argument = { flag: '', value: ' VALUE', list: ' VALUE...' }[option.form];
  const fallback = describeDefault(option);
  const text = `${describe(option)}.${fallback && ` Default: ${fallback}`}`;
  return `  ${option.alias ? `-${option.alias}, ` : ''}--${name}${argument}\n${wrap(text)}`;
}

export function formatHelp(name: string, { usage, summary, sections }: Command): string {
  const parts = Object.entries(sections).map(([heading, declarations]) => {
    const entries = Object.entries(declarations).map((named) => entry(...named));
    return `${heading}:\n${entries.join('')}`;
  });
  return [`Usage: graphgroup ${name} ${usage}\n\n${summary}.\n`, ...parts].join('\n');
}
