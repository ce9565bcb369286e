// A model that was trained on sentences often translates only one sentence of a longer line.
import type { Logger } from 'pino';
import { withCommas } from '../../common/numbers.js';
import { splitSentences } from './split.js';

/** Every mark that might end a sentence before more text. Greek asks with a semicolon. */
const POSSIBLE_BOUNDARY =
  /[\p{Sentence_Terminal}…;\u037E][^\p{L}\p{N}\p{Sentence_Terminal}…;\u037E]*[\p{L}\p{N}]/gu;
/** These scripts end a sentence with no mark. */
const UNMARKED = /[\p{sc=Thai}\p{sc=Lao}]/u;

/** The source is counted strictly and the translation generously, so that a doubt gives no warning. */
export function hasLostSentences(source: string, translation: string): boolean {
  const sentences = splitSentences(source).length;
  if (sentences === 1 || UNMARKED.test(translation)) return false;
  return 1 + (translation.match(POSSIBLE_BOUNDARY)?.length ?? 0) < sentences;
}

/** Warns of the first line whose translation has fewer sentences than it has, and counts all. */
export class LostSentences {
  count = 0;
  private readonly advice: string;

  constructor(
    canSplit: boolean,
    private readonly logger: Logger,
  ) {
    this.advice = canSplit
      ? 'Add --split-sentences to translate each sentence'
      : 'Give one sentence a line, since --split-sentences needs raw text and a SentencePiece model';
  }

  check(source: string, translation: string, location: string): void {
    if (!hasLostSentences(source, translation) || this.count++ > 0) return;
    this.logger.warn(
      `${location}: the translation has fewer sentences than the line, so text may be lost. ${this.advice}`,
    );
  }

  report(): void {
    if (this.count === 0) return;
    const lines = this.count === 1 ? '1 line has' : `${withCommas(this.count)} lines have`;
    this.logger.warn(`${lines} fewer sentences in translation. ${this.advice}`);
  }
}
