// From texts to their results, for the commands, the API and the server: encoding, the queue, and joining.
import { setImmediate } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Values } from '../config/option.js';
import { LEADING_TAG } from '../data/language-tag.js';
import { CHARACTERS_AT_ONCE, givenLines } from './given-lines.js';
import type { InputLine } from './input-lines.js';
import { type EncodedLine, encodeWithin, type Sentence } from './line-by-line.js';
import type { LoadedModel } from './loaded-model.js';
import type { ownTranslationOptions } from './options.js';
import { withPrefixApart } from './prefixes.js';
import { joinTranslations } from './sentences/join.js';
import { LostSentences } from './sentences/lost.js';
import { splitSentences } from './sentences/split.js';
import { type FindingOptions, orThrow, type Translation, type Wanted } from './translate-lines.js';
import { type LineResult, TranslationQueue } from './translation-queue.js';

type Declared = Values<typeof ownTranslationOptions>;
type Options = FindingOptions &
  Pick<Declared, 'max-length' | 'max-length-crop' | 'split-sentences' | 'no-spm-encode'> &
  Partial<Pick<Declared, 'no-spm-decode'>>;

/** The attention of a joined line takes memory by the square of its length. */
const MOST_ALIGNED_TOKENS = 4000;

export interface TextRequest {
  wanted?: Wanted;
  /** Aborting it rejects the call, and drops the lines that still wait. */
  signal?: AbortSignal;
  /** Whether a line that cannot be encoded rejects the call, before any work. */
  failsEarly?: boolean;
}

export interface TranslatedTexts {
  lines: (EncodedLine | Error)[];
  results: LineResult[];
}

/** Sentences can be found only in raw text. */
export function canSplitSentences({
  vocabularies,
  options,
}: Pick<LoadedModel<Pick<Options, 'no-spm-encode'>>, 'vocabularies' | 'options'>): boolean {
  return vocabularies[0].isRaw && !options['no-spm-encode'];
}

export function requireOneBest(options: Pick<Options, 'split-sentences'>, wanted: Wanted): void {
  if (options['split-sentences'] && wanted.nBest) {
    throw new Error(
      'Options "n-best" and "split-sentences" cannot be combined, since each sentence has its own list. ' +
        'For n-best, give one sentence a line',
    );
  }
}

export class TextTranslator {
  readonly queue: TranslationQueue;
  readonly lost: LostSentences;
  /** Of all calls so far. Lines are numbered through the calls, so that a line given again gets a new sample. */
  private linesGiven = 0;

  /** `weights` are those of each model in an ensemble. */
  constructor(
    private readonly model: LoadedModel<Options>,
    weights: number[],
    private readonly logger: Logger,
  ) {
    if (model.options['split-sentences'] && !canSplitSentences(model)) {
      throw new Error(
        'Option "split-sentences" needs raw text and a SentencePiece model, but this input is tokenised. ' +
          'Leave the option out, and split the text into sentences before it is tokenised',
      );
    }
    if (model.options['split-sentences'] && model.options['force-decode']) {
      throw new Error(
        'Options "force-decode" and "split-sentences" cannot be combined, since a prefix belongs to a whole line. ' +
          'Give one sentence a line, and --split-sentences false',
      );
    }
    this.queue = new TranslationQueue(model, weights);
    this.lost = new LostSentences(canSplitSentences(model), logger);
  }

  /** The result for each of a program's strings. Calls may overlap, and then share batches. */
  async translate(texts: readonly string[], request: TextRequest = {}): Promise<TranslatedTexts> {
    const { wanted = {}, signal, failsEarly } = request;
    requireOneBest(this.model.options, wanted);
    const given = givenLines(texts).map((input) => ({ ...input, line: this.linesGiven++ }));
    const inputs = this.model.options['force-decode'] ? given.map(withPrefixApart) : given;
    const lines = await this.encode(inputs, signal);
    if (failsEarly) lines.forEach(orThrow);
    const results = await this.search(lines, wanted, signal);
    this.checkForLoss(inputs, results);
    return { lines, results };
  }

  /** Each line's ids, or why it cannot be used. Other work gets the thread now and then. */
  async encode(inputs: InputLine[], signal?: AbortSignal): Promise<(EncodedLine | Error)[]> {
    const { model, logger } = this;
    const lines: (EncodedLine | Error)[] = [];
    let characters = 0;
    for (const input of inputs) {
      const parts = model.options['split-sentences'] ? sentencesOf(input) : [input];
      const encoded: (EncodedLine | Error)[] = [];
      for (const part of parts) {
        if (characters > CHARACTERS_AT_ONCE) {
          characters = 0;
          await setImmediate();
        }
        signal?.throwIfAborted();
        encoded.push(encodeWithin(part, model, model.options, logger));
        characters += part.texts instanceof Error ? 1 : part.texts[0].length + 1;
      }
      lines.push(parts.length === 1 ? encoded[0] : lineOf(input, parts, encoded));
    }
    return lines;
  }

  /** The result for each line that `encode` has given. */
  async search(
    lines: (EncodedLine | Error)[],
    wanted: Wanted = {},
    signal?: AbortSignal,
    queue: Pick<TranslationQueue, 'translate'> = this.queue,
  ): Promise<LineResult[]> {
    const usable = wanted.aligned ? lines.map(withinAlignment) : lines;
    const sentences = usable.flatMap<EncodedLine | Error>((line) =>
      line instanceof Error ? line : (line.sentences ?? line),
    );
    const results = await queue.translate(sentences, wanted, signal);
    const isPieces = this.model.options['no-spm-decode'] || !this.model.vocabularies[1].isRaw;
    let next = 0;
    return usable.map((line) => {
      if (line instanceof Error || !line.sentences) return results[next++];
      const own = results.slice(next, (next += line.sentences.length));
      const failure = own.find((result) => result instanceof Error);
      if (failure) return failure;
      const best = own.map((result) => (result as Translation[])[0]);
      return [joinTranslations(line.sentences, best, isPieces)];
    });
  }

  /** Without split-sentences, tells `lost` of each translation. */
  checkForLoss(inputs: InputLine[], results: LineResult[]): void {
    if (this.model.options['split-sentences']) return;
    for (const [i, { texts, locations }] of inputs.entries()) {
      const result = results[i];
      if (texts instanceof Error || result instanceof Error) continue;
      this.lost.check(texts[0], result[0].text, locations[0]);
    }
  }
}

type Part = InputLine & { lineFeeds?: number };

/** A line of one sentence stays as it is. Each of several gets the line's language tag. */
function sentencesOf(input: InputLine): Part[] {
  const { line, texts, locations } = input;
  if (texts instanceof Error) return [input];
  const [start = '', tag] = LEADING_TAG.exec(texts[0]) ?? [];
  const sentences = splitSentences(texts[0].slice(start.length));
  if (sentences.length === 1) return [input];
  return sentences.map((sentence, i) => ({
    line,
    texts: [tag ? `${tag} ${sentence.trim()}` : sentence.trim()],
    locations: [`${locations[0]}, sentence ${i + 1}`],
    lineFeeds: sentence.slice(sentence.trimEnd().length).split('\n').length - 1,
  }));
}

/** A sentence that cannot be used fails its line, since the rest would pass for a whole translation. */
function lineOf(
  { line, locations }: InputLine,
  parts: Part[],
  encoded: (EncodedLine | Error)[],
): EncodedLine | Error {
  const failure = encoded.find((each) => each instanceof Error);
  if (failure) return failure;
  const sentences = (encoded as EncodedLine[]).map((each, i): Sentence => ({
    ...each,
    sentence: i,
    lineFeeds: parts[i].lineFeeds ?? 0,
  }));
  const ids = sentences.flatMap(({ sides }) => sides[0]);
  return { line, sides: [ids], location: locations[0], sentences };
}

function withinAlignment(line: EncodedLine | Error): EncodedLine | Error {
  if (line instanceof Error || !line.sentences) return line;
  const { length } = line.sides[0];
  if (length <= MOST_ALIGNED_TOKENS) return line;
  return new Error(
    `${line.location}: ${length} tokens are more than the ${MOST_ALIGNED_TOKENS} that alignment allows in a line. Give shorter lines`,
  );
}
