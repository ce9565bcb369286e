// Lines for the log, on the options of a run that have no effect. Each option declares its own rules.
import { idleNotes, idleWhen } from '../config/idle.js';
import type { Values } from '../config/option.js';
import type { ModelInUse } from './loaded-model.js';
import { ownTranslationOptions } from './options.js';

type TranslationOptions = Values<typeof ownTranslationOptions>;

export function idleInTranslation(options: TranslationOptions, model: ModelInUse): string[] {
  const { architecture, vocabularies } = model;
  return idleNotes(ownTranslationOptions, options, { ...options, architecture, vocabularies });
}

/** What a Translator may find in a config for the command. */
export function idleInTranslator(options: TranslationOptions): string[] {
  const names = ['input', 'tsv', 'input-types'] as const;
  const unused = Object.fromEntries(names.map((name) => [name, ownTranslationOptions[name]]));
  const always = (): string => 'a Translator takes strings';
  return idleNotes(idleWhen(always, unused), options, options);
}
