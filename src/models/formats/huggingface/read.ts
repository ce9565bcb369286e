// Reads a folder of transformers' MarianMTModel and MarianTokenizer.
import { excerpt } from '../../../common/errors.js';
import { filterKeys } from '../../../common/records.js';
import type { StoredVocabulary } from '../../../data/stored-vocabulary.js';
import { END } from '../../../data/vocabulary.js';
import type { ModelFile } from '../../model-file.js';
import { METADATA } from './names.js';
import {
  architectureOf,
  type GenerationConfig,
  type ModelConfig,
  readConfigs,
} from './read-config.js';
import { readVocabularies } from './read-vocabularies.js';
import { findWeights, readWeights } from './read-weights.js';
import { bannedIds } from './special-tokens.js';
import { listWeights } from './weight-files.js';

function requireTokenIds(
  model: ModelConfig,
  generation: GenerationConfig,
  target: StoredVocabulary,
): void {
  const end = target.tokens.indexOf(END);
  if (model.eos_token_id[0] !== end) {
    throw new Error(
      `"eos_token_id" in ${generation.path} is ${model.eos_token_id}, but ${END} is ${end} in ` +
        `${target.path}. The two must come from one model`,
    );
  }
  if (model.decoder_start_token_id >= target.tokens.length) {
    throw new Error(
      `"decoder_start_token_id" in ${generation.path} is ${model.decoder_start_token_id}, ` +
        `but ${target.path} has ${target.tokens.length} entries. The two must come from one model`,
    );
  }
  const banned = new Set(bannedIds(target.tokens).map(String));
  for (const [key, entries] of Object.entries(generation.banned)) {
    const other = entries.find((entry) => !banned.has(String(entry)));
    if (other === undefined) continue;
    throw new Error(
      `"${key}" in ${generation.path} has ${excerpt(JSON.stringify(other))}, but graphgroup bans only ` +
        '<unk>, <pad> and control characters. To search without that entry, remove it from the file',
    );
  }
}

export function readHuggingFace(folder: string, names: string[]): ModelFile {
  const { model, generation } = readConfigs(folder);
  const files = listWeights(folder, names);
  const vocabularies = readVocabularies(folder, architectureOf(model)['dim-vocabs']);
  requireTokenIds(model, generation, vocabularies[1]);
  const found = findWeights(files, model);
  const stated = (keys: readonly string[]): Record<string, string> =>
    filterKeys(files.metadata, (key) => keys.includes(key));
  return {
    path: folder,
    tensors: readWeights(found),
    specials: new Map(),
    config: { ...found.architecture, ...stated(METADATA.architecture) },
    vocabularies,
    search: { ...generation.search, ...stated(METADATA.search) },
    isFromMarian: false,
    hasLegacyOutput: false,
  };
}
