import type { Option } from '../config/option.js';
import { describeDefault, type Sections } from './flags.js';

const WIDTH = 100;
const INDENT = ' '.repeat(6);

function wrap(text: string): string {
  const line = new RegExp(`(.{1,${WIDTH - INDENT.length}})(?: |$)`, 'g');
  return text.replaceAll(line, `${INDENT}$1\n`);
}

function entry(name: string, option: Option<unknown>): string {
  const { alias, form, help, expected } = option;
  const argument = { flag: '', value: ' VALUE', list: ' VALUE...' }[form];
  const fallback = option.default === false ? '' : describeDefault(option);
  const choices = /one of .*/.exec(expected)?.[0].replace('one', 'One');
  const sentences = [help, choices, fallback && `Default: ${fallback}`].filter(Boolean);
  return `  ${alias ? `-${alias}, ` : ''}--${name}${argument}\n${wrap(`${sentences.join('. ')}.`)}`;
}

export function formatHelp(usage: string, summary: string, sections: Sections): string {
  const parts = Object.entries(sections).map(([heading, declarations]) => {
    const entries = Object.entries(declarations).map(([name, option]) => entry(name, option));
    return `${heading}:\n${entries.join('')}`;
  });
  return [`Usage: ${usage}\n\n${summary}.\n`, ...parts].join('\n');
}
