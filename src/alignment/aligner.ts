// IBM Model 2 with a prior that favours the diagonal (Dyer, Chahuneau and Smith, 2013), in both
// directions at once. Each token comes from one token of the other sentence, or from none.
import { LIMITS } from '../common/limits.js';
import { ABSENT, type Direction, PairTable } from './pair-table.js';

/** The ids of source and target, without end markers. Neither is empty or past `LIMITS.alignedTokens`. */
export type SentencePair = Int32Array[];

export const UNALIGNED = -1;

const DIRECTIONS: Direction[] = [0, 1];
/** The prior probability that a token comes from none. */
const UNALIGNED_PRIOR = 0.08;
/** How quickly the prior falls with the distance from the diagonal. */
const TENSION = 4;
/** Of the Dirichlet prior on a token's translations. Far below 1, it keeps a rare token from explaining its whole sentence. */
const CONCENTRATION = 0.01;
/** No probability is lower, not even that of a pair which the table has dropped. */
const FLOOR = 1e-12;

/** By its recurrence up to 6, and its asymptotic series from there. */
export function digamma(value: number): number {
  let shift = 0;
  let x = value;
  for (; x < 6; x++) shift -= 1 / x;
  const inverse = 1 / (x * x);
  return shift + Math.log(x) - 0.5 / x - inverse * (1 / 12 - inverse * (1 / 120 - inverse / 252));
}

/** The mean-field estimate of a probability. `ofTotal` is the digamma of the sum of such counts and their priors. */
function estimate(count: number, ofTotal: number): number {
  return Math.max(FLOOR, Math.exp(digamma(count + CONCENTRATION) - ofTotal));
}

/** What one direction knows beside the table. */
interface Totals {
  /** For each given token, the sum of its counts in the table. */
  given: Float64Array;
  /** For each explained token, its probability and its count of coming from none. */
  unaligned: Float64Array;
  unalignedCounts: Float64Array;
}

export class Aligner {
  /** Whether the table was full, so that rare pairs of tokens were dropped. */
  hasDropped = false;
  private table = new PairTable();
  /** Until the first `reestimate`, all translations are equally likely and the table takes new pairs. */
  private isUniform = true;
  private readonly totals: Totals[];
  /** For the current sentence pair, the slot and the unnormalised prior of each link, source by source. */
  private readonly slots = new Int32Array(LIMITS.alignedTokens ** 2);
  private readonly priors = new Float64Array(LIMITS.alignedTokens ** 2);
  /** For the current token, the probability of coming from each given token. */
  private readonly weights = new Float64Array(LIMITS.alignedTokens);
  private readonly rises = new Float64Array(LIMITS.alignedTokens);

  /** `sizes` are those of the vocabularies. The table holds about `mostPairs` pairs of tokens at most. */
  constructor(
    sizes: number[],
    private readonly mostPairs: number,
  ) {
    this.totals = DIRECTIONS.map((direction) => ({
      given: new Float64Array(sizes[direction]),
      unaligned: new Float64Array(sizes[1 - direction]).fill(1),
      unalignedCounts: new Float64Array(sizes[1 - direction]),
    }));
  }

  /** Adds the expected links of a sentence pair to the counts. */
  observe(pair: SentencePair): void {
    if (this.isUniform) this.makeRoom(pair[0].length * pair[1].length);
    this.lookUp(pair);
    const { table, slots, weights } = this;
    const width = pair[1].length;
    for (const direction of DIRECTIONS) {
      const given = pair[direction];
      const explained = pair[1 - direction];
      const totals = this.totals[direction];
      const step = direction === 0 ? width : 1;
      for (let at = 0; at < explained.length; at++) {
        const start = direction === 0 ? at : at * width;
        const ofNone = UNALIGNED_PRIOR * totals.unaligned[explained[at]];
        const scale = 1 / (ofNone + this.weigh(direction, start, step, given.length));
        totals.unalignedCounts[explained[at]] += ofNone * scale;
        for (let i = 0; i < given.length; i++) {
          const slot = slots[start + i * step];
          if (slot === ABSENT) continue;
          table.addCount(slot, direction, weights[i] * scale);
          totals.given[given[i]] += weights[i] * scale;
        }
      }
    }
  }

  /** Ends a pass over the corpus: turns the counts into probabilities, and clears them. */
  reestimate(): void {
    const { table } = this;
    this.isUniform = false;
    for (const direction of DIRECTIONS) {
      const { given, unaligned, unalignedCounts } = this.totals[direction];
      table.forEachSlot((slot) => (given[table.idAt(slot, direction)] += CONCENTRATION));
      const ofTotals = given.map((total) => (total > 0 ? digamma(total) : 0));
      table.forEachSlot((slot) => {
        const ofTotal = ofTotals[table.idAt(slot, direction)];
        table.setProbability(slot, direction, estimate(table.count(slot, direction), ofTotal));
      });
      const seen = unalignedCounts.filter((count) => count > 0);
      const ofTotal = digamma(seen.reduce((total, count) => total + count + CONCENTRATION, 0));
      unaligned.set(unalignedCounts.map((count) => estimate(count, ofTotal)));
      given.fill(0);
      unalignedCounts.fill(0);
    }
  }

  /** For each direction, the likeliest origin of each token: a position in the other sentence, or `UNALIGNED`. */
  align(pair: SentencePair): number[][] {
    this.lookUp(pair);
    const { weights } = this;
    const width = pair[1].length;
    return DIRECTIONS.map((direction) => {
      const { length } = pair[direction];
      return Array.from(pair[1 - direction], (id, at) => {
        if (direction === 0) this.weigh(direction, at, width, length);
        else this.weigh(direction, at * width, 1, length);
        let best = 0;
        for (let i = 1; i < length; i++) if (weights[i] > weights[best]) best = i;
        const ofNone = UNALIGNED_PRIOR * this.totals[direction].unaligned[id];
        return weights[best] > ofNone ? best : UNALIGNED;
      });
    });
  }

  holds(source: number, target: number): boolean {
    return this.table.find(source, target) !== ABSENT;
  }

  /** Fills `slots` and `priors`. */
  private lookUp([source, target]: SentencePair): void {
    const { table, slots, priors, rises, isUniform } = this;
    // exp(-|a - b|) is the lesser of exp(a) and exp(b) over the greater.
    for (let j = 0; j < target.length; j++)
      rises[j] = Math.exp((TENSION * (j + 1)) / target.length);
    for (let i = 0, link = 0; i < source.length; i++) {
      const rise = Math.exp((TENSION * (i + 1)) / source.length);
      for (let j = 0; j < target.length; j++, link++) {
        slots[link] = isUniform
          ? table.add(source[i], target[j])
          : table.find(source[i], target[j]);
        priors[link] = rise < rises[j] ? rise / rises[j] : rises[j] / rise;
      }
    }
  }

  /** Fills `weights` for the token whose links lie `step` apart from `start` on. Returns their sum. */
  private weigh(direction: Direction, start: number, step: number, length: number): number {
    const { table, slots, priors, weights, isUniform } = this;
    let allPriors = 0;
    for (let i = 0; i < length; i++) allPriors += priors[start + i * step];
    const scale = (1 - UNALIGNED_PRIOR) / allPriors;
    let total = 0;
    for (let i = 0; i < length; i++) {
      const slot = slots[start + i * step];
      const known = slot === ABSENT ? FLOOR : table.probability(slot, direction);
      weights[i] = scale * priors[start + i * step] * (isUniform ? 1 : known);
      total += weights[i];
    }
    return total;
  }

  private makeRoom(pairs: number): void {
    const { size } = this.table;
    if (size + pairs > this.mostPairs && size > this.mostPairs / 2) this.dropHalf();
    while (!this.table.hasRoomFor(pairs)) this.table = this.table.copy(2 * this.table.slots);
  }

  /** Keeps the pairs that have the largest share of either token's count, so that rare tokens keep theirs. */
  private dropHalf(): void {
    const { table, totals } = this;
    const shareIn = (slot: number, direction: Direction): number =>
      table.count(slot, direction) / totals[direction].given[table.idAt(slot, direction)];
    const shareOf = (slot: number): number =>
      Math.fround(Math.max(shareIn(slot, 0), shareIn(slot, 1)));
    const shares = new Float32Array(table.size);
    let filled = 0;
    table.forEachSlot((slot) => (shares[filled++] = shareOf(slot)));
    const median = shares.toSorted()[table.size >> 1];
    this.table = table.copy(table.slots, (slot) => shareOf(slot) > median);
    this.hasDropped = true;
  }
}
