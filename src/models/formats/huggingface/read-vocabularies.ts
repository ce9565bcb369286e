// What MarianTokenizer reads: a SentencePiece model for each side, and the ids of their pieces.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { excerpt } from '../../../common/errors.js';
import { LIMITS } from '../../../common/limits.js';
import type { Raw } from '../../../config/resolve.js';
import { isLanguageTag } from '../../../data/language-tag.js';
import {
  PAD,
  readSegmenters,
  type StoredVocabulary,
  unusedToken,
} from '../../../data/stored-vocabulary.js';
import { END, tokensOf, UNKNOWN } from '../../../data/vocabulary.js';
import { readJson, readOptionalJson } from './json-file.js';
import { FILES } from './names.js';

type Entry = [token: string, id: number];

/** `resize_token_embeddings` may pad a table to a multiple of a number that lies between these. */
const PADDING = { least: 8, most: 128 };

function entryOf([token, id]: [string, unknown]): Entry {
  if (typeof id === 'number' && Number.isInteger(id) && id >= 0 && id < LIMITS.vocabularyEntries)
    return [token, id];
  throw new Error(`the entry for ${excerpt(token)} is no id below ${LIMITS.vocabularyEntries}`);
}

/** transformers finds an added token anywhere in a line. Language tags are only needed at its start. */
function addedTags(entries: [string, unknown][]): Entry[] {
  const added = entries.filter(([token]) => ![END, UNKNOWN, PAD].includes(token));
  const other = added.find(([token]) => !isLanguageTag(token));
  if (other) {
    throw new Error(
      `it adds the token ${excerpt(other[0])} to the vocabulary, ` +
        'but the only added tokens that graphgroup has are language tags such as >>fr<<',
    );
  }
  return added.map(entryOf);
}

function readTokenizerConfig(fields: Raw): { isSeparate: unknown; tags: Entry[] } {
  const added = Object.entries(fields.added_tokens_decoder ?? {});
  return {
    isSeparate: fields.separate_vocabs,
    tags: addedTags(added.map(([id, token]) => [String(token?.content), Number(id)])),
  };
}

function readTokens(path: string, tags: Entry[], rows: number): string[] {
  return readJson(path, 'vocabulary', (fields) => {
    const ids = new Map([...Object.entries(fields).map(entryOf), ...tags]);
    const lacking = [END, UNKNOWN].find((token) => !ids.has(token));
    if (lacking) throw new Error(`it has no entry for ${lacking}`);
    const tokens = tokensOf(ids);
    const spare = rows - tokens.length;
    const isPadded = spare > 0 && spare < PADDING.most && rows % PADDING.least === 0;
    if (spare !== 0 && !isPadded) {
      throw new Error(
        `it has ${tokens.length} entries, but the ${FILES.config} beside it says ${rows}. ` +
          'The two must come from one model',
      );
    }
    while (tokens.length < rows) tokens.push(unusedToken(tokens.length));
    return tokens;
  });
}

/** Source and target, for tables with so many `rows`. */
export function readVocabularies(folder: string, rows: number[]): StoredVocabulary[] {
  const config = readOptionalJson(join(folder, FILES.tokenizer), 'config', readTokenizerConfig);
  const tags = [
    ...config.tags,
    ...readOptionalJson(join(folder, FILES.addedTokens), 'vocabulary', (fields) =>
      addedTags(Object.entries(fields)),
    ),
  ];
  const [joint, own] = FILES.vocabularies.map((name) => join(folder, name));
  const isSeparate = config.isSeparate ?? existsSync(own);
  const source = readTokens(joint, tags, rows[0]);
  const targetPath = isSeparate ? own : joint;
  const target = !isSeparate && rows[0] === rows[1] ? source : readTokens(targetPath, [], rows[1]);

  const [first, second] = readSegmenters(FILES.segmenters.map((name) => join(folder, name)));
  const convention = 'huggingface';
  const vocabularies: StoredVocabulary[] = [
    { path: joint, tokens: source, segmenter: first, convention },
    { path: targetPath, tokens: target, segmenter: second, convention },
  ];
  const areSame = source === target && first === second;
  return areSame ? [vocabularies[0], vocabularies[0]] : vocabularies;
}
