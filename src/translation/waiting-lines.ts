// Decides which of the lines that wait for a worker make the next batch.
import { type BatchSize, isFull } from '../data/batching.js';
import type { EncodedLine } from './line-by-line.js';
import type { Wanted } from './translate-lines.js';

export interface WaitingLine<Call> {
  call: Call;
  /** Its place among the lines of its call. */
  index: number;
  line: EncodedLine;
}

export const tokensIn = ({ line }: { line: EncodedLine }): number => line.sides[0].length;

function isAlike(a: Wanted, b: Wanted): boolean {
  return !a.nBest === !b.nBest && !a.aligned === !b.aligned;
}

/**
 * Calls take turns to put a line into a batch, so a small call is in the next batch however long the
 * others are. Each gives its longest line first, which keeps lines of like length together.
 */
export class WaitingLines<Call extends { wanted: Wanted }> {
  /** In the order of their turns. No list is empty, and each ends with its longest line. */
  private readonly byCall = new Map<Call, WaitingLine<Call>[]>();

  constructor(private readonly size: BatchSize) {}

  get isEmpty(): boolean {
    return this.byCall.size === 0;
  }

  /** A call that has lines here already keeps its turn. */
  add(call: Call, lines: WaitingLine<Call>[]): void {
    const all = [...(this.byCall.get(call) ?? []), ...lines].toSorted(
      (a, b) => tokensIn(a) - tokensIn(b),
    );
    if (all.length > 0) this.byCall.set(call, all);
  }

  drop(call: Call): void {
    this.byCall.delete(call);
  }

  /** Whether more lines would not make the next batch larger. */
  fills(enoughTokens: number): boolean {
    let count = 0;
    let tokens = 0;
    for (const lines of this.byCall.values()) {
      for (const line of lines) {
        tokens += tokensIn(line);
        if (tokens >= enoughTokens || isFull(++count, tokens, this.size)) return true;
      }
    }
    return false;
  }

  /** The next batch, whose calls all want the same. It also ends once it has `enoughTokens`. */
  take(enoughTokens: number): WaitingLine<Call>[] {
    const batch: WaitingLine<Call>[] = [];
    let tokens = 0;
    // A call that is set again goes to the end of the map, where this loop meets it again.
    for (const [call, lines] of this.byCall) {
      if (batch.length > 0 && !isAlike(call.wanted, batch[0].call.wanted)) continue;
      const next = lines.pop()!;
      this.byCall.delete(call);
      if (lines.length > 0) this.byCall.set(call, lines);
      batch.push(next);
      tokens += tokensIn(next);
      if (tokens >= enoughTokens || isFull(batch.length, tokens, this.size)) break;
    }
    return batch;
  }
}
