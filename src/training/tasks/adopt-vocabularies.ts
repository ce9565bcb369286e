// A model that is fine-tuned from a published one gets its own copy of the vocabularies.
import { readFileSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { formatSubwords, type StoredVocabulary } from '../../data/stored-vocabulary.js';
import { formatVocabulary } from '../../data/vocabulary-formats.js';
import { shortHash } from '../../data/vocabulary.js';
import { replaceFile, requireFile } from '../../io/files.js';

function fileOf(source: string | StoredVocabulary): { extension: string; bytes: Uint8Array } {
  if (typeof source === 'string') {
    requireFile(source, 'vocabulary');
    return { extension: extname(source), bytes: readFileSync(source) };
  }
  if (source.convention)
    return { extension: '.subwords', bytes: Buffer.from(formatSubwords(source)) };
  if (source.segmenter) return { extension: '.spm', bytes: source.segmenter };
  return { extension: '.yml', bytes: Buffer.from(formatVocabulary(source.tokens)) };
}

/** Writes them beside `model`, and returns their paths. Each is named by its contents, so none replaces another. */
export async function adoptVocabularies(
  sources: (string | StoredVocabulary)[],
  model: string,
): Promise<string[]> {
  const paths: string[] = [];
  const files = sources.map(fileOf);
  const hashes = files.map(({ bytes }) => shortHash(bytes));
  for (const [side, { extension, bytes }] of files.entries()) {
    const role = hashes[0] === hashes.at(-1) ? 'vocab' : ['source', 'target'][side];
    const path = join(dirname(model), `${role}.${hashes[side]}${extension}`);
    if (!paths.includes(path)) await replaceFile(path, [bytes]);
    paths.push(path);
  }
  return paths;
}
