import { readVocabularies } from '../data/vocabulary-files.js';
import type { Vocabulary } from '../data/vocabulary.js';

/**
 * Reads the vocabularies for a model whose tables have `rows` rows, where 0 means one for each word.
 * A new model may ask for any size. One that exists was trained on a certain vocabulary, and a file
 * of another size is taken for the wrong one, unless the user asked for that size too.
 */
export async function fitVocabularies(
  paths: string[],
  asked: number[],
  model?: { path: string; sizes: number[] },
): Promise<{ vocabularies: Vocabulary[]; sizes: number[] }> {
  const limits = paths.map((_, side) => asked[side] ?? 0);
  const vocabularies = await readVocabularies(paths, limits);
  const sizes = vocabularies.map(({ size }, side) => limits[side] || size);
  for (const [side, size] of sizes.entries()) {
    if (!model || size === model.sizes[side]) continue;
    throw new Error(
      `The vocabulary ${paths[side]} has ${size} entries, but the model ${model.path} has ` +
        `${model.sizes[side]}. Give the vocabulary that it was trained with; if that was cut or ` +
        `padded to size, add --dim-vocabs ${model.sizes.join(' ')}`,
    );
  }
  return { vocabularies, sizes };
}
