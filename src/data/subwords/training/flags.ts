// The flags of spm_train that the built-in trainer takes too.
import { flag, real, type Values } from '../../../config/option.js';
import { checkOptions, defaultsOf } from '../../../config/resolve.js';
import { splitWords } from '../../vocabulary.js';

const FLAGS = {
  character_coverage: real(0.9995, 'The share of the text whose characters get pieces', {
    min: 0.98,
    max: 1,
  }),
  hard_vocab_limit: flag(true, 'Fail if the text gives fewer pieces than were asked for'),
  byte_fallback: flag(false, 'Write a character that has no piece as its UTF-8 bytes'),
  split_digits: flag(false, 'Make each digit a piece of its own'),
};

export type TrainerSettings = Values<typeof FLAGS>;

/** The settings in `sentencepiece-options`, or else the flags in it that only spm_train takes. */
export function parseTrainerFlags(
  options: string,
): { settings: TrainerSettings } | { lacking: string[] } {
  const given: Record<string, string> = {};
  const lacking: string[] = [];
  // A value follows its flag after = or a space.
  for (const words of splitWords(options)
    .join(' ')
    .split(/ (?=-)/)
    .filter(Boolean)) {
    const [, name, value = 'true'] = /^--?(\w+)(?:[= ](\S+))?$/.exec(words) ?? [];
    if (Object.hasOwn(FLAGS, name)) given[name] = value.replace(/^t$/i, '1').replace(/^f$/i, '0');
    else lacking.push(words);
  }
  if (lacking.length > 0) return { lacking };
  return { settings: { ...defaultsOf(FLAGS), ...checkOptions(FLAGS, given) } };
}
