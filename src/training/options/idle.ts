// Lines for the log, on the options of a run that have no effect. Each option declares its own rules.
import { filterKeys } from '../../common/records.js';
import { durationOf } from '../../config/duration.js';
import { type Circumstances, idleNotes } from '../../config/idle.js';
import { creationOptions } from '../../data/options.js';
import { RULES } from '../../optimizers/rules/registry.js';
import { textOptions, type TrainingOptions, trainingOptions } from './all.js';

export function idleOptions(
  options: TrainingOptions,
  given: Partial<TrainingOptions>,
  run: Circumstances,
): string[] {
  // A custom model has named all options for text already.
  const unnamed = filterKeys(given, (name) => !(options['model-module'] && name in textOptions));
  // Marian reserves its workspace in every run, so even the default size may be expected to matter.
  const workspace = { ...trainingOptions.workspace, default: undefined };
  const facts = { ...options, ...run, paramCount: RULES[options.optimizer].params.length };
  const notes = idleNotes({ ...trainingOptions, workspace }, unnamed, facts);
  const hasApiHooks = run.hooks.length > options['valid-hooks'].length;
  if (hasApiHooks && durationOf(options['valid-freq']).amount === 0)
    notes.push(`No effect from the hooks ${run.hooks.join(', ')}: valid-freq is 0`);
  return notes;
}

/** `created` are the vocabularies that this run has made. */
export function idleVocabularyOptions(
  options: TrainingOptions,
  given: Partial<TrainingOptions>,
  created: string[],
): string[] {
  const declarations = { ...creationOptions, 'dim-vocabs': trainingOptions['dim-vocabs'] };
  return idleNotes(declarations, given, { ...options, created, askedRows: given['dim-vocabs'] });
}
