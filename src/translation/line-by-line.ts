// What translating and scoring share: both owe an answer to every line, in order.
import type { Logger } from 'pino';
import { significant, withCommas } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import { crop, type Example } from '../data/examples.js';
import type { InputLine } from './input-lines.js';
import type { LoadedModel } from './loaded-model.js';
import type { lineOptions } from './options.js';

export type LengthLimit = Pick<Values<typeof lineOptions>, 'max-length' | 'max-length-crop'>;

/** Stands for the score of a line that has none. Python and awk read it as no number. */
export const NO_SCORE = 'nan';

/** The line's ids, within max-length, or why it cannot be used. Each cut is logged. */
export function encodeWithin(
  { line, texts, places }: InputLine,
  { vocabularies, architecture }: LoadedModel,
  options: LengthLimit,
  logger: Logger,
  limitName = 'max-length',
): Example | Error {
  if (texts instanceof Error) return texts;
  const sides = texts.map((sentence, side) => vocabularies[side].encode(sentence));
  const maxLength = options['max-length'];
  for (const [side, { length }] of sides.entries()) {
    if (length <= maxLength) continue;
    const excess = `${places[side]}: ${length} tokens are more than ${limitName} ${maxLength}`;
    if (!options['max-length-crop'])
      return new Error(`${excess}. Raise that, or add --max-length-crop`);
    logger.warn(`${excess}, so the sentence is cut to that length`);
  }
  return crop({ line, sides }, maxLength, architecture['right-left']);
}

/** Why a line with these scores cannot be used, if it cannot. A search may also end with none. */
export function faultOfScores(scores: number[], { places }: InputLine): Error | undefined {
  if (scores.length > 0 && scores.every(Number.isFinite)) return undefined;
  return new Error(
    `${places.at(-1)}: the model gives no finite score. If it has diverged, use an earlier checkpoint`,
  );
}

/** Has `answer` answer the items that are no errors. Each error keeps its place among the answers. */
export async function answerUsable<Item, Answer>(
  items: (Item | Error)[],
  answer: (usable: Item[]) => Promise<Answer[]>,
): Promise<(Answer | Error)[]> {
  const answers = await answer(items.filter((item): item is Item => !(item instanceof Error)));
  let next = 0;
  return items.map((item) => (item instanceof Error ? item : answers[next++]));
}

/** Logs the lines that cannot be used as they come, so that one bad line does not end a job. */
export class UnusableLines {
  count = 0;
  private lines = 0;
  private first?: Error;

  constructor(private readonly logger: Logger) {}

  /** Takes the outcome of each line of a group. */
  record(outcomes: unknown[]): void {
    this.lines += outcomes.length;
    for (const outcome of outcomes) {
      if (!(outcome instanceof Error)) continue;
      this.logger.warn(outcome.message);
      this.first ??= outcome;
      this.count++;
    }
  }

  /** For the end of the job. `consequence` says what the output has for such lines. */
  requireNone(consequence: string): void {
    if (!this.first) return;
    throw new Error(
      `${withCommas(this.count)} of ${withCommas(this.lines)} lines could not be used, ` +
        `${consequence}. The first is ${this.first.message}`,
    );
  }
}

/** `attention` has a row for each target token. Links are written source-target. */
export function formatAlignment(attention: number[][], kind: string): string {
  if (kind === 'soft') return attention.map((row) => row.map(significant).join(',')).join(' ');
  const threshold = kind === 'hard' ? 1 : Number(kind);
  const links = attention.flatMap((row, target) => {
    const sources =
      threshold === 1
        ? [row.indexOf(Math.max(...row))]
        : [...row.keys()].filter((i) => row[i] > threshold);
    return sources.map((source) => ({ source, target }));
  });
  return links
    .toSorted((a, b) => a.source - b.source)
    .map(({ source, target }) => `${source}-${target}`)
    .join(' ');
}
