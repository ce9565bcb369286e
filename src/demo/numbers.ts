// The demo's task: from the digits of a number to its English name.
import type { Random } from '../common/random.js';

// prettier-ignore
const SMALL = ['', 'one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine', 'ten', 'eleven',
  'twelve', 'thirteen', 'fourteen', 'fifteen', 'sixteen', 'seventeen', 'eighteen', 'nineteen'];
const TENS = ['twenty', 'thirty', 'forty', 'fifty', 'sixty', 'seventy', 'eighty', 'ninety'];
const SCALES: [number, string][] = [
  [1e6, 'million'],
  [1e3, 'thousand'],
  [100, 'hundred'],
];
const MOST_DIGITS = 9;

/** For a whole number from 1 to 999,999,999. */
export function nameOf(n: number): string {
  if (n < 20) return SMALL[n];
  if (n < 100) return `${TENS[Math.floor(n / 10) - 2]} ${SMALL[n % 10]}`.trim();
  const [scale, word] = SCALES.find(([size]) => n >= size)!;
  return `${nameOf(Math.floor(n / scale))} ${word} ${nameOf(n % scale)}`.trim();
}

/** As in `1 2 , 3 4 5`. */
export function digitsOf(n: number): string {
  return [...n.toLocaleString('en-US')].join(' ');
}

/** Different numbers of all lengths, in random order. */
export function distinctNumbers(count: number, random: Random): number[] {
  const numbers = new Set<number>();
  while (numbers.size < count) {
    numbers.add(1 + random.below(10 ** (1 + random.below(MOST_DIGITS)) - 1));
  }
  return random.shuffle([...numbers]);
}
