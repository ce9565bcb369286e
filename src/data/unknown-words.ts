import type { LineLogger } from '../common/logger.js';
import { withCommas } from '../common/numbers.js';
import type { Example } from './examples.js';
import type { PackedExamples } from './packed-examples.js';
import type { Vocabulary } from './vocabulary.js';

/** A vocabulary that suits a text seldom lacks more of its words than this. */
const HIGH_SHARE = 0.05;

/** Counts the words of a text that its vocabularies lack. */
export class UnknownWords {
  sentences = 0;
  private readonly sides: { id: number; path: string; words: number; unknown: number }[];

  /** `paths` are the files of the vocabularies, which a warning names. */
  constructor(vocabularies: Pick<Vocabulary, 'unknown'>[], paths: string[]) {
    this.sides = vocabularies.map(({ unknown: id }, side) => ({
      id,
      path: paths[side],
      words: 0,
      unknown: 0,
    }));
  }

  /** An example may have only its source. */
  count(examples: Example[]): void {
    this.sentences += examples.length;
    for (const { sides } of examples) {
      for (const [i, ids] of sides.entries()) {
        const side = this.sides[i];
        // The end marker is no word.
        side.words += ids.length - 1;
        for (const id of ids) if (id === side.id) side.unknown++;
      }
    }
  }

  countPacked({ lines, sides }: PackedExamples): void {
    this.sentences += lines.length;
    for (const [i, { values, starts }] of sides.entries()) {
      const side = this.sides[i];
      const tokens = starts[lines.length];
      side.words += tokens - lines.length;
      for (let at = 0; at < tokens; at++) if (values[at] === side.id) side.unknown++;
    }
  }

  /** Logs a line for each side that has words. `text` says what was counted, as "the input". */
  report(text: string, logger: LineLogger): void {
    for (const [i, { path, words, unknown }] of this.sides.entries()) {
      if (words === 0) continue;
      const side = this.sides.length === 1 ? '' : ['source ', 'target '][i];
      const share = unknown / words;
      const line =
        `[data] Unknown ${side}words in ${text}: ${(100 * share).toFixed(2)}% ` +
        `(${withCommas(unknown)} of ${withCommas(words)})`;
      if (share <= HIGH_SHARE) logger.info(line);
      else
        logger.warn(
          `${line}. Check that the vocabulary ${path} is for this language, and that the text is tokenised as it expects`,
        );
    }
  }
}
