// Where the flat arrays are cut: first among the ranks, and then each rank's range into shards.
import { CACHE_LINE } from '../../backends/native/addon.js';
import { range } from '../../common/numbers.js';
import type { Range } from '../../common/ranges.js';

/** Up to `count` ranges of nearly equal size that cover `size`, cut on cache lines. */
export function splitIntoShards(size: number, count: number): Range[] {
  const lines = Math.ceil(size / CACHE_LINE);
  const parts = Math.min(count, lines);
  const cut = (i: number): number => Math.min(size, Math.floor((lines * i) / parts) * CACHE_LINE);
  return range(parts).map((i) => ({ begin: cut(i), end: cut(i + 1) }));
}

/** `count` ranges that cover `all`, of which some may be empty. A cut inside a whole tensor moves to its nearer end. */
export function partition(all: Range, count: number, wholeTensors: Range[]): Range[] {
  const even = splitIntoShards(all.end - all.begin, count);
  function cut(i: number): number {
    const at = i < even.length ? all.begin + even[i].begin : all.end;
    const tensor = wholeTensors.find(({ begin, end }) => begin < at && at < end);
    if (!tensor) return at;
    return at - tensor.begin < tensor.end - at ? tensor.begin : tensor.end;
  }
  return range(count).map((i) => ({ begin: cut(i), end: cut(i + 1) }));
}
