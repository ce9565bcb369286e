// From the text of a request to its translation, within the limit on the queue. Both protocols come here.
import { setImmediate } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../common/errors.js';
import { sum, withCommas } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import { isTagged, LEADING_TAG } from '../data/language-tag.js';
import { formatTranslation } from '../translation/format.js';
import { CHARACTERS_AT_ONCE, givenLines } from '../translation/given-lines.js';
import type { EncodedLine } from '../translation/line-by-line.js';
import type { translationOptions } from '../translation/options.js';
import { splitSentences } from '../translation/sentences/split.js';
import type { TextTranslator } from '../translation/text-translator.js';
import { type Translation, type Wanted, wantedBy } from '../translation/translate-lines.js';
import type { ServerOptions } from './options.js';
import { Refusal } from './refusal.js';

/** A request takes a place in the queue for so many characters at least, so that places bound its memory. */
const CHARACTERS_IN_A_PLACE = 256;
const LINE_BREAK = /\r\n|[\n\r\v\f\u0085\u2028\u2029]/g;

/** As in a file: the last line needs no ending, and carriage returns end lines only if nothing else does. */
function linesOfMessage(message: string): string[] {
  const ending = message.includes('\n') ? '\n' : '\r';
  return (message.endsWith(ending) ? message.slice(0, -1) : message).split(ending);
}

/**
 * Growing lower bounds on the sentences of a long text. One with far too many, or with an endless one, is
 * thus refused before it is encoded, and other requests get the thread meanwhile.
 */
async function* sentencesAtLeast(text: string, splits: boolean): AsyncGenerator<number> {
  let count = 0;
  for (let end = CHARACTERS_AT_ONCE; end < text.length; end += CHARACTERS_AT_ONCE) {
    const window = text.slice(end - CHARACTERS_AT_ONCE, end);
    const { length } = splits ? splitSentences(window) : window.split('\n');
    if (length === 1 && !window.includes('\n')) {
      const unit = splits ? 'sentence' : 'line';
      throw new Refusal(
        'untranslatable',
        `A ${unit} has more than ${withCommas(CHARACTERS_AT_ONCE)} characters`,
      );
    }
    // The first and the last may be parts of sentences.
    yield (count += length - 2);
    await setImmediate();
  }
}

/** A language tag at the start of a text holds for each of its lines. */
function linesOfText(text: string): string[] {
  const tag = LEADING_TAG.exec(text)?.[1];
  return text
    .split(LINE_BREAK)
    .map((line) => (tag && line.trim() && !isTagged(line) ? `${tag} ${line}` : line));
}

function orRefuse<T>(result: T | Error): T {
  if (result instanceof Error) throw new Refusal('untranslatable', result.message);
  return result;
}

interface Text {
  /** What an error calls it. */
  name: string;
  lines: string[];
}

export class TranslationService {
  /** Once it is set, the protocols refuse new requests. */
  isStopping = false;
  private placesTaken = 0;
  /** Lines are numbered through all requests, so that with output-sampling each gets a new sample. */
  private linesGiven = 0;
  /** Whether the workers have failed at the latest request that reached them. */
  private isFailing = false;
  private hasBeenFull = false;

  constructor(
    private readonly translator: TextTranslator,
    private readonly options: Values<typeof translationOptions> & ServerOptions,
    private readonly logger: Logger,
  ) {}

  /** What `translate` prints for these lines. */
  async translateMessage(message: string, signal: AbortSignal): Promise<string> {
    const text = { name: 'The message', lines: linesOfMessage(message) };
    const results = await this.translate([text], wantedBy(this.options), signal);
    const printed = results.flatMap((found, line) =>
      found.map((translation) => formatTranslation(line, translation, this.options)),
    );
    return `${printed.join('\n')}\n`;
  }

  /** The best translation of each text, which has the text's own line breaks. */
  async translateTexts(texts: string[], signal: AbortSignal): Promise<string[]> {
    this.requireRoom(texts.length, 0);
    const named = texts.map((text, i) => ({ name: `text[${i}]`, lines: linesOfText(text) }));
    const results = await this.translate(named, {}, signal);
    let line = 0;
    const next = (): string => results[line++][0].text;
    return texts.map((text) => {
      const breaks = text.match(LINE_BREAK) ?? [];
      return next() + breaks.map((lineBreak) => lineBreak + next()).join('');
    });
  }

  /** Has the workers translate an empty line, and rejects if they cannot. */
  async probe(): Promise<void> {
    await this.translator.search(await this.translator.encode(givenLines([''])));
    this.isFailing = false;
  }

  /** After a failure it tries the workers again, since a server that looks unhealthy gets no requests. */
  async health(): Promise<{ status: 'ok'; queue: number }> {
    if (this.isFailing) await this.probe();
    return { status: 'ok', queue: this.placesTaken };
  }

  /** The translations of all the texts' lines. One line that has none fails the request. */
  private async translate(
    texts: Text[],
    wanted: Wanted,
    signal: AbortSignal,
  ): Promise<Translation[][]> {
    let places = 0;
    const takePlaces = (needed: number): void => {
      if (needed <= places) return;
      this.requireRoom(needed, places);
      this.placesTaken += needed - places;
      places = needed;
    };
    try {
      const all = texts.flatMap(({ lines }) => lines);
      const whole = all.join('\n');
      takePlaces(Math.max(all.length, Math.floor(whole.length / CHARACTERS_IN_A_PLACE)));
      for await (const count of sentencesAtLeast(whole, this.options['split-sentences']))
        takePlaces(count);
      const inputs = texts
        .flatMap(({ name, lines }) => givenLines(lines, name))
        .map((input) => ({ ...input, line: this.linesGiven++ }));
      const lines = (await this.translator.encode(inputs, signal)).map(orRefuse<EncodedLine>);
      takePlaces(sum(lines.map(({ sentences }) => sentences?.length ?? 1)));
      const results = await this.translator.search(lines, wanted, signal);
      this.isFailing = false;
      this.translator.checkForLoss(inputs, results);
      return results.map(orRefuse<Translation[]>);
    } catch (error) {
      if (!(error instanceof Refusal) && !signal.aborted) {
        this.isFailing = true;
        this.logger.warn(`A request has failed: ${messageOf(error)}`);
      }
      throw error;
    } finally {
      this.placesTaken -= places;
    }
  }

  /** For a request that needs so many places in all, and has some of them. */
  private requireRoom(needed: number, has: number): void {
    const most = this.options['max-queue'];
    if (this.placesTaken + needed - has <= most) return;
    if (needed > most) {
      throw new Refusal(
        'too large',
        `The request counts as more sentences than max-queue, ${withCommas(most)}. Send the text in parts`,
      );
    }
    if (!this.hasBeenFull)
      this.logger.warn('Requests are being refused: the queue is at max-queue');
    this.hasBeenFull = true;
    throw new Refusal(
      'busy',
      `The queue has no room: max-queue is ${withCommas(most)} sentences. Try again soon`,
    );
  }
}
