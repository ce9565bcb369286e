// The part of a vocabulary that a data thread needs, made from what can be posted to it.
import { withLanguageTag } from './language-tag.js';
import { rightToLeft, type Vocabulary, type VocabularyRecipe } from './vocabulary.js';
import { encodeString } from './word-table.js';

export type Encoder = Pick<Vocabulary, 'unknown' | 'encode' | 'sampler' | 'recipe'>;

export async function encodersOf(recipes: VocabularyRecipe[]): Promise<Encoder[]> {
  const models = new Map<string, Vocabulary>();
  const encoders: Encoder[] = [];
  for (const recipe of recipes) {
    if ('slots' in recipe) {
      const encode = (line: string): number[] => encodeString(recipe, line);
      encoders.push({ unknown: recipe.unknown, encode, recipe: () => recipe });
      continue;
    }
    const { path, fingerprint, takesPieces, isReversed, languageTag } = recipe;
    // A thread for tokenised text starts sooner without it.
    const { readVocabulary } = await import('./vocabulary-files.js');
    const model =
      models.get(path) ??
      (await readVocabulary(path, { 'no-spm-encode': takesPieces })).cutTo(Infinity);
    if (model.fingerprint() !== fingerprint)
      throw new Error(`The vocabulary ${path} has changed since the run started`);
    models.set(path, model);
    const tagging = languageTag ? withLanguageTag(model, languageTag) : model;
    encoders.push(isReversed ? rightToLeft(tagging) : tagging);
  }
  return encoders;
}
