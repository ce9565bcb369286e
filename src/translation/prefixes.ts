// The prefixes of force-decode, which are the target sides of the lines to translate.
import { splitWords, type Vocabulary } from '../data/vocabulary.js';
import type { InputLine } from './input-lines.js';
import type { EncodedLine } from './line-by-line.js';

/** Parts a line that a program gives into its source and its prefix. With no tab, the prefix is empty. */
export function withPrefixApart(input: InputLine): InputLine {
  if (input.texts instanceof Error) return input;
  const [location] = input.locations;
  const [source, prefix = '', ...rest] = input.texts[0].split('\t');
  const complaint = `${location}: force-decode expects a source, a tab and a prefix, not ${rest.length + 2} fields`;
  const texts = rest.length === 0 ? [source, prefix] : new Error(complaint);
  return { ...input, texts, locations: [location, location] };
}

/** The words that are forced: those before the end marker. */
export function prefixOf({ sides }: EncodedLine, { end }: Vocabulary): number[] {
  const words = Array.from(sides[1]);
  return words.slice(0, words.indexOf(end));
}

/** The model reads <unk> for what the vocabulary lacks, but the translation gets the prefix as it was given. */
export function withGivenPrefix(text: string, line: EncodedLine, target: Vocabulary): string {
  const { targetText } = line;
  const prefix = prefixOf(line, target);
  const isWhole = targetText !== undefined && prefix.length === line.sides[1].length - 1;
  if (!isWhole || !prefix.includes(target.unknown)) return text;
  const given = splitWords(targetText).join(' ');
  return text.replace(target.decode([...prefix, target.end]), () => given);
}
