// The prefixes of force-decode, which are the target sides of the lines to translate.
import { splitWords, type Vocabulary } from '../data/vocabulary.js';
import type { EncodedLine } from './line-by-line.js';

/** The two texts of a line that a program gives. With no tab, its prefix is empty. */
export function sourceAndPrefix(text: string, location: string): string[] | Error {
  const [source, prefix = '', ...rest] = text.split('\t');
  if (rest.length === 0) return [source, prefix];
  return new Error(
    `${location}: force-decode expects a source, a tab and a prefix, not ${rest.length + 2} fields`,
  );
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
