// What translating and scoring share: both owe an answer to every line, in order.
import type { Logger } from 'pino';
import { someOf } from '../common/errors.js';
import { significant, withCommas } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import { crop, type Example } from '../data/examples.js';
import { isTagged } from '../data/language-tag.js';
import { UnknownWords } from '../data/unknown-words.js';
import { regroup } from '../io/groups.js';
import type { InputLine } from './input-lines.js';
import type { ModelInUse } from './loaded-model.js';
import type { lineOptions } from './options.js';

export type LengthLimit = Pick<Values<typeof lineOptions>, 'max-length' | 'max-length-crop'>;

export interface EncodedLine extends Example {
  /** The file and line, for messages. */
  location: string;
  /** Its place in its line, from 0, if the line was split. Sampling gives each place its own noise. */
  sentence?: number;
  /** The target as it was given, if there is one and it was not cut. */
  targetText?: string;
  /** If the line was split into several. Its ids are then theirs, one after another. */
  sentences?: Sentence[];
}

export interface Sentence extends EncodedLine {
  /** How many follow it. Only a program's string can have any. */
  lineFeeds: number;
}

/** Stands for the score of a line that has none. Python and awk read it as no number. */
export const NO_SCORE = 'nan';

/** The line's ids, within max-length, or why it cannot be used. Each cut is logged. */
export function encodeWithin(
  { line, texts, locations }: InputLine,
  { vocabularies, architecture }: ModelInUse,
  options: LengthLimit,
  logger: Logger,
  limitName = 'max-length',
): EncodedLine | Error {
  if (texts instanceof Error) return texts;
  const objection = vocabularies[0].objectionTo?.(texts[0]);
  if (objection) return new Error(`${locations[0]}: ${objection}`);
  const sides = texts.map((sentence, side) => vocabularies[side].encode(sentence));
  const maxLength = options['max-length'];
  for (const [side, { length }] of sides.entries()) {
    if (length <= maxLength) continue;
    const excess = `${locations[side]}: ${length} tokens are more than ${limitName} ${maxLength}`;
    if (!options['max-length-crop'])
      return new Error(`${excess}. Raise that, or add --max-length-crop`);
    logger.warn(`${excess}, so the sentence is cut to that length`);
  }
  const example = crop({ line, sides }, maxLength, architecture['right-left']);
  const isTargetWhole = sides.length > 1 && sides[1].length <= maxLength;
  return {
    ...example,
    location: locations.at(-1)!,
    ...(isTargetWhole && { targetText: texts[1] }),
  };
}

export function usableOf<T>(results: (T | Error)[]): T[] {
  return results.filter((result): result is T => !(result instanceof Error));
}

/** A command's input, one maxi-batch at a time. At its end, the unknown words are reported. */
export async function* encodeInput(
  groups: AsyncGenerator<InputLine[]>,
  model: ModelInUse,
  options: LengthLimit & { vocabs: string[]; 'mini-batch': number; 'maxi-batch': number },
  logger: Logger,
  encode = async (inputs: InputLine[]): Promise<(EncodedLine | Error)[]> =>
    inputs.map((input) => encodeWithin(input, model, options, logger)),
): AsyncGenerator<{ inputs: InputLine[]; lines: (EncodedLine | Error)[] }> {
  const unknown = new UnknownWords(model.vocabularies, options.vocabs);
  const { languageTags: tags = [] } = model.vocabularies[0];
  let wantsTags = tags.length > 1;
  for await (const inputs of regroup(groups, options['mini-batch'] * options['maxi-batch'])) {
    const lines = await encode(inputs);
    unknown.count(usableOf(lines));
    const untagged =
      wantsTags &&
      inputs.find(({ texts }) => Array.isArray(texts) && texts[0].trim() && !isTagged(texts[0]));
    if (untagged) {
      wantsTags = false;
      logger.warn(
        `${untagged.locations[0]} does not choose a language, so the model may write any. ` +
          `Give --language-tag, or begin each line with one of ${someOf(tags)}`,
      );
    }
    yield { inputs, lines };
  }
  unknown.report('the input', logger);
}

/** The answer for each line, or why it has none. An answer counts only if its scores are finite. */
export async function answerUsable<Answer>(
  lines: (EncodedLine | Error)[],
  answerAll: (usable: EncodedLine[]) => Promise<Answer[]>,
  scoresOf: (answer: Answer) => number[],
): Promise<(Answer | Error)[]> {
  const answers = await answerAll(usableOf(lines));
  let next = 0;
  return lines.map((line) => {
    if (line instanceof Error) return line;
    const answer = answers[next++];
    const scores = scoresOf(answer);
    // A search may end with no hypothesis.
    if (scores.length > 0 && scores.every(Number.isFinite)) return answer;
    return new Error(
      `${line.location}: the model gives no finite score. If it has diverged, use an earlier checkpoint`,
    );
  });
}

/** Logs the lines that cannot be used as they come, so that one bad line does not end a job. */
export class UnusableLines {
  count = 0;
  lines = 0;
  /** The message for the first. */
  first?: string;

  constructor(private readonly logger: Logger) {}

  /** Goes on from the counts of an earlier run. */
  restore(lines: number, count: number, first?: string): void {
    this.lines = lines;
    this.count = count;
    this.first = first;
  }

  /** Takes the result for each line of a group. */
  record(results: unknown[]): void {
    this.lines += results.length;
    for (const result of results) {
      if (!(result instanceof Error)) continue;
      this.logger.warn(result.message);
      this.first ??= result.message;
      this.count++;
    }
  }

  /** For the end of the job. `consequence` says what the output has for such lines. */
  requireNone(consequence: string): void {
    if (!this.first) return;
    throw new Error(
      `${withCommas(this.count)} of ${withCommas(this.lines)} lines could not be used, ` +
        `${consequence}. The first is ${this.first}`,
    );
  }
}

/** The places of a source token and a target token, counted from 0. */
export interface AlignmentLink {
  source: number;
  target: number;
}

/** `attention` has a row for each target token. `kind` is hard or a threshold. */
export function linksOf(attention: number[][], kind: string): AlignmentLink[] {
  const threshold = kind === 'hard' ? 1 : Number(kind);
  const links = attention.flatMap((row, target) => {
    const sources =
      threshold === 1
        ? [row.indexOf(Math.max(...row))]
        : [...row.keys()].filter((i) => row[i] > threshold);
    return sources.map((source) => ({ source, target }));
  });
  return links.toSorted((a, b) => a.source - b.source);
}

/** Links are written source-target. */
export function formatAlignment(attention: number[][], kind: string): string {
  if (kind === 'soft') return attention.map((row) => row.map(significant).join(',')).join(' ');
  return linksOf(attention, kind)
    .map(({ source, target }) => `${source}-${target}`)
    .join(' ');
}
