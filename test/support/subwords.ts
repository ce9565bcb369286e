import { pino } from 'pino';
import { defaultsOf } from '#dist/config/resolve.js';
import { creationOptions } from '#dist/data/options.js';
import { trainSentencePiece } from '#dist/data/subwords/training/train-sentencepiece.js';

/** The bytes of a .spm of this size, trained on these lines. */
export function trainOn(lines, size, options = {}, signal = undefined) {
  async function* groups() {
    yield lines;
  }
  const values = { ...defaultsOf(creationOptions), ...options };
  return trainSentencePiece(groups(), size, values, pino({ level: 'silent' }), signal);
}
