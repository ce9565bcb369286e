// Lines for the log, on options that were changed but that the others leave without effect.
import type { Values } from '../config/option.js';
import { kindOf } from '../data/vocabulary-files.js';
import { isRecurrent } from '../models/transformer/architecture.js';
import type { LoadedModel } from './loaded-model.js';
import type { scoringOptions, translationOptions } from './options.js';

type TranslationOptions = Values<typeof translationOptions>;

/** `changed` says for each option whether it has another value than its default. */
type Rule = [isIdle: boolean, changed: Record<string, boolean>, reason: string];

function notesOf(rules: Rule[]): string[] {
  return rules.flatMap(([isIdle, changed, reason]) => {
    const names = Object.keys(changed).filter((name) => isIdle && changed[name]);
    return names.length > 0 ? `No effect from ${names.join(', ')}: ${reason}` : [];
  });
}

// prettier-ignore
export function idleInTranslation(
  options: TranslationOptions,
  { architecture, vocabularies }: LoadedModel,
): string[] {
  const [source, target] = options.vocabs.map(kindOf);
  const isPrenorm = /[nr]/.test(architecture['transformer-preprocess']) && !isRecurrent(architecture);
  return notesOf([
    [source !== 'spm', { 'no-spm-encode': options['no-spm-encode'] }, 'the source vocabulary is no .spm'],
    [target !== 'spm', { 'no-spm-decode': options['no-spm-decode'] }, 'the target vocabulary is no .spm'],
    [vocabularies[1]?.special.length === 0, { 'allow-special': options['allow-special'] },
      'the target vocabulary has no control characters'],
    [options['beam-size'] === 1 && !options['n-best'],
      { normalize: options.normalize !== 0, 'word-penalty': options['word-penalty'] !== 0 },
      'beam-size 1 leaves no hypotheses to rank'],
    [options.models.length === 1 && !isPrenorm, { 'prenorm-search': options['prenorm-search'] !== 'auto' },
      'the decoder has no pre-norm self-attention'],
  ]);
}

/** What a Translator may find in a config for the command. */
export function idleInTranslator(options: TranslationOptions): string[] {
  const changed = {
    input: String(options.input) !== 'stdin',
    tsv: options.tsv,
    'input-types': options['input-types'].length > 0,
    'n-best': options['n-best'],
    alignment: options.alignment !== '',
    'word-scores': options['word-scores'],
  };
  return notesOf([[true, changed, 'a Translator takes strings and gives plain translations']]);
}

// prettier-ignore
export function idleInScoring(options: Values<typeof scoringOptions>): string[] {
  const hasPieces = options.vocabs.some((path) => kindOf(path) === 'spm');
  const feature = { 'n-best-feature': options['n-best-feature'] !== 'Score' };
  return notesOf([
    [!hasPieces, { 'no-spm-encode': options['no-spm-encode'] }, 'no vocabulary is a .spm'],
    [options.summary !== '', { normalize: options.normalize, ...feature }, 'summary prints no sentences'],
    [options.summary === '' && !options['n-best'], feature, 'only n-best reads it'],
    [options['n-best'], { tsv: options.tsv }, 'an n-best list has no fields between tabs'],
  ]);
}
