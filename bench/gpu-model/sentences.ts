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
/** The pairs that Transformer-base sorts at a time. Fewer would give PyTorch more padding. */
const MAXI_BATCH = 1_000_000;

export interface Workload {
  vocabulary: number;
  /** Source words in a batch. */
  words: number;
  batches: number;
}

/** Lengths without the end marker. */
interface Pair {
  source: number;
  target: number;
}

function drawPairs(random: Random): Pair[] {
  const normal = (): number =>
    Math.sqrt(-2 * Math.log(1 - random.uniform())) * Math.cos(2 * Math.PI * random.uniform());
  const pairs: Pair[] = [];
  while (pairs.length < MAXI_BATCH) {
    const target = Math.ceil(MEDIAN_LENGTH * Math.exp(LENGTH_SPREAD * normal()));
    const source = Math.max(1, Math.round(target * Math.exp(RATIO_SPREAD * normal())));
    if (Math.max(source, target) <= LONGEST) pairs.push({ source, target });
  }
  return pairs;
}

/** Batches from evenly spaced places of a sorted maxi-batch. Training sorts and cuts them into the same again. */
function pickBatches(pairs: Pair[], { words, batches }: Workload): Pair[][] {
  const all: Pair[][] = [];
  let taken = Infinity;
  for (const pair of pairs.toSorted((a, b) => b.target - a.target || b.source - a.source)) {
    if (taken > words) {
      all.push([]);
      taken = 0;
    }
    all.at(-1)!.push(pair);
    taken += pair.source + 1;
  }
  return range(batches).map((i) => all[Math.floor(((i + 0.5) * all.length) / batches)]);
}

/** Writes `PREFIX.src`, `PREFIX.trg` and their vocabulary `PREFIX.txt`. */
export function generateSentences(prefix: string, workload: Workload): void {
  const random = new Random(1);
  const words = range(workload.vocabulary - 2).map((i) => i.toString(36));
  // Ranks that are uniform in their logarithm follow Zipf's law.
  const word = (): string => words[Math.floor(words.length ** random.uniform()) - 1];
  const line = (length: number): string => `${Array.from({ length }, word).join(' ')}\n`;
  const pairs = pickBatches(drawPairs(random), workload).flat();
  writeFileSync(`${prefix}.txt`, ['</s>', '<unk>', ...words].join('\n'));
  writeFileSync(`${prefix}.src`, pairs.map(({ source }) => line(source)).join(''));
  writeFileSync(`${prefix}.trg`, pairs.map(({ target }) => line(target)).join(''));
}
