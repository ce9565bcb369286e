import { significant } from '../common/numbers.js';
import type { Measurement } from './validators.js';

/** Each metric's best value, and the validations since it. */
export type Bests = Record<string, { 'last-best': number; stalled: number }>;

const LARGEST_FLOAT = 3.4028234e38;

/** Records a measurement, and returns how the log words it. */
export function recordMeasurement(
  bests: Bests,
  { metric, value, lowerIsBetter }: Measurement,
): { isBest: boolean; verdict: string } {
  const sign = lowerIsBetter ? -1 : 1;
  const best = (bests[metric] ??= { 'last-best': -sign * LARGEST_FLOAT, stalled: 0 });
  if (sign * (value - best['last-best']) > 0) {
    bests[metric] = { 'last-best': value, stalled: 0 };
    return { isBest: true, verdict: 'new best' };
  }
  const verdict = `stalled ${++best.stalled} times (last best: ${significant(best['last-best'])})`;
  return { isBest: false, verdict };
}
