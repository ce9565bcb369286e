// Lines that a program gives as strings. They are read as the lines of a file would be.
import { setImmediate } from 'node:timers/promises';
import type { Logger } from 'pino';
import { LONGEST_LINE_BYTES, TOO_LONG } from '../io/lines.js';
import type { InputLine } from './input-lines.js';
import { type EncodedLine, encodeWithin, type LengthLimit } from './line-by-line.js';
import type { ModelInUse } from './loaded-model.js';
import { sourceAndPrefix } from './prefixes.js';

/** After so much text, other callers get the thread. */
const CHARACTERS_AT_ONCE = 20_000;

export interface LineOrigin {
  logger: Logger;
  /** What messages call the lines. */
  inputName?: string;
  /** The option that gave the value of max-length, if it is another. */
  limitName?: string;
  signal?: AbortSignal;
}

function inputLine(text: string, line: number, inputName: string, hasPrefix = false): InputLine {
  const location = `${inputName}, line ${line + 1}`;
  // A file that was split at line feeds leaves a byte-order mark and carriage returns behind.
  const texts =
    Buffer.byteLength(text) > LONGEST_LINE_BYTES
      ? new Error(`${location}: ${TOO_LONG}`)
      : [text.replaceAll(/^\uFEFF|\r$/g, '')];
  if (!hasPrefix || texts instanceof Error) return { line, texts, locations: [location] };
  return { line, texts: sourceAndPrefix(texts[0], location), locations: [location, location] };
}

/** Each line's ids, or why it cannot be used. */
export async function encodeGiven(
  given: readonly string[],
  model: ModelInUse,
  options: LengthLimit & { 'force-decode'?: boolean },
  { logger, inputName = 'The input', limitName, signal }: LineOrigin,
): Promise<(EncodedLine | Error)[]> {
  // A copy, since the caller may change its array while this waits.
  const texts = Array.isArray(given) ? [...given] : undefined;
  if (!texts?.every((text) => typeof text === 'string'))
    throw new Error('translate takes an array of strings');
  const lines: (EncodedLine | Error)[] = [];
  let characters = 0;
  for (const [line, text] of texts.entries()) {
    if (characters > CHARACTERS_AT_ONCE) {
      characters = 0;
      await setImmediate();
    }
    signal?.throwIfAborted();
    const input = inputLine(text, line, inputName, options['force-decode']);
    lines.push(encodeWithin(input, model, options, logger, limitName));
    characters += text.length + 1;
  }
  return lines;
}
