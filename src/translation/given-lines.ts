// Lines that a program gives as strings. They are read as the lines of a file would be.
import { setImmediate } from 'node:timers/promises';
import type { Logger } from 'pino';
import { LONGEST_LINE_BYTES, TOO_LONG } from '../io/lines.js';
import type { InputLine } from './input-lines.js';
import { type EncodedLine, encodeWithin, type LengthLimit } from './line-by-line.js';
import type { ModelInUse } from './loaded-model.js';

/** After so much text, other callers get the thread. */
export const CHARACTERS_AT_ONCE = 20_000;

export interface LineOrigin {
  logger: Logger;
  /** What messages call the lines. */
  inputName?: string;
  /** The option that gave the value of max-length, if it is another. */
  limitName?: string;
  signal?: AbortSignal;
}

function inputLine(text: string, line: number, inputName: string): InputLine {
  const location = `${inputName}, line ${line + 1}`;
  // A file that was split at line feeds leaves a byte-order mark and carriage returns behind.
  const texts =
    Buffer.byteLength(text) > LONGEST_LINE_BYTES
      ? new Error(`${location}: ${TOO_LONG}`)
      : [text.replaceAll(/^\uFEFF|\r$/g, '')];
  return { line, texts, locations: [location] };
}

/** A copy, so the caller may change its array afterwards. */
export function givenLines(given: readonly string[], inputName = 'The input'): InputLine[] {
  const texts = Array.isArray(given) ? [...given] : undefined;
  if (!texts?.every((text) => typeof text === 'string'))
    throw new Error('translate takes an array of strings');
  return texts.map((text, line) => inputLine(text, line, inputName));
}

/** Each line's ids, or why it cannot be used. */
export async function encodeGiven(
  given: readonly string[],
  model: ModelInUse,
  options: LengthLimit,
  { logger, inputName, limitName, signal }: LineOrigin,
): Promise<(EncodedLine | Error)[]> {
  const lines: (EncodedLine | Error)[] = [];
  let characters = 0;
  for (const input of givenLines(given, inputName)) {
    if (characters > CHARACTERS_AT_ONCE) {
      characters = 0;
      await setImmediate();
    }
    signal?.throwIfAborted();
    lines.push(encodeWithin(input, model, options, logger, limitName));
    characters += input.texts instanceof Error ? 1 : input.texts[0].length + 1;
  }
  return lines;
}
