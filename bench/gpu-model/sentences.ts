// Sentence pairs of made-up words, about as long as those of news text in subwords.
import { writeFileSync } from 'node:fs';
import { range } from '#dist/common/numbers.js';
import { Random } from '#dist/common/random.js';

const MEDIAN_LENGTH = 23;
/** The deviations of the logarithm of a target's length, and of a source's length over its target's. */
const LENGTH_SPREAD = 0.55;
const RATIO_SPREAD = 0.18;
/** With its end marker, a sentence stays below Transformer-base's `max-length`. */
const LONGEST = 98;

/** Writes `PREFIX.src`, `PREFIX.trg` and their vocabulary `PREFIX.txt`. */
export function generateSentences(prefix: string, pairs: number, vocabulary: number): void {
  const random = new Random(1);
  const words = range(vocabulary - 2).map((i) => i.toString(36));
  const normal = (): number =>
    Math.sqrt(-2 * Math.log(1 - random.uniform())) * Math.cos(2 * Math.PI * random.uniform());
  // Ranks that are uniform in their logarithm follow Zipf's law.
  const word = (): string => words[Math.floor(words.length ** random.uniform()) - 1];
  const line = (length: number): string => `${Array.from({ length }, word).join(' ')}\n`;
  const sources: string[] = [];
  const targets: string[] = [];
  while (targets.length < pairs) {
    const target = Math.ceil(MEDIAN_LENGTH * Math.exp(LENGTH_SPREAD * normal()));
    const source = Math.max(1, Math.round(target * Math.exp(RATIO_SPREAD * normal())));
    if (Math.max(source, target) > LONGEST) continue;
    sources.push(line(source));
    targets.push(line(target));
  }
  writeFileSync(`${prefix}.txt`, ['</s>', '<unk>', ...words].join('\n'));
  writeFileSync(`${prefix}.src`, sources.join(''));
  writeFileSync(`${prefix}.trg`, targets.join(''));
}
