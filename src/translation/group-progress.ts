// A group may take minutes, so progress is counted by its batches.
import { sum } from '../common/numbers.js';
import { type EncodedLine, usableOf } from './line-by-line.js';

/** A group's long lines go first, so its lines count as done in step with its tokens. */
export class GroupProgress {
  /** The source tokens that have been translated. */
  words = 0;
  /** The groups that have tokens left, in the order of the input. */
  private groups: { lastLine: number; linesPerToken: number; tokensLeft: number }[] = [];

  /** `lines` are done already. */
  constructor(
    private lines: number,
    private readonly listener?: (lines: number, newWords: number) => void,
  ) {}

  begin(group: (EncodedLine | Error)[]): void {
    const usable = usableOf(group);
    const tokensLeft = tokensIn(usable);
    if (tokensLeft === 0) {
      this.lines += group.length;
      return;
    }
    const linesPerToken = group.length / tokensLeft;
    this.groups.push({ lastLine: usable.at(-1)!.line, linesPerToken, tokensLeft });
  }

  finish(batch: EncodedLine[]): void {
    const tokens = tokensIn(batch);
    const group = this.groups.find(({ lastLine }) => lastLine >= batch[0].line)!;
    group.tokensLeft -= tokens;
    this.groups = this.groups.filter(({ tokensLeft }) => tokensLeft > 0);
    this.words += tokens;
    this.lines += tokens * group.linesPerToken;
    this.listener?.(Math.round(this.lines), tokens);
  }
}

function tokensIn(lines: EncodedLine[]): number {
  return sum(lines.map(({ sides }) => sides[0].length));
}
