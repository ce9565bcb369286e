// config.json and generation_config.json. A key that is missing has transformers' default.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { excerpt } from '../../../common/errors.js';
import { LIMITS } from '../../../common/limits.js';
import {
  choice,
  count,
  type Declarations,
  flag,
  list,
  real,
  type Values,
} from '../../../config/option.js';
import { checkOptions, defaultsOf, type Raw } from '../../../config/resolve.js';
import { type Architecture, architectureOptions } from '../../transformer/options.js';
import { readJson } from './json-file.js';
import { FILES } from './names.js';

const ACTIVATIONS = {
  gelu: 'gelu',
  gelu_python: 'gelu',
  relu: 'relu',
  silu: 'swish',
  swish: 'swish',
} as const;

const size = (fallback: number, max: number, min = 1) => count(fallback, '', { min, max });
const tokenId = (fallback: number) => size(fallback, LIMITS.vocabularyEntries, 0);

const modelKeys = {
  model_type: choice(['marian'], 'marian', '', { otherwise: 'Only MarianMT models are supported' }),
  d_model: size(1024, LIMITS.modelWidth, 4),
  encoder_layers: size(12, LIMITS.layers, 0),
  decoder_layers: size(12, LIMITS.layers),
  encoder_attention_heads: size(16, LIMITS.modelWidth),
  decoder_attention_heads: size(16, LIMITS.modelWidth),
  encoder_ffn_dim: size(4096, LIMITS.feedForwardWidth),
  decoder_ffn_dim: size(4096, LIMITS.feedForwardWidth),
  activation_function: choice(Object.keys(ACTIVATIONS) as (keyof typeof ACTIVATIONS)[], 'gelu', ''),
  scale_embedding: flag(false, ''),
  vocab_size: size(58_101, LIMITS.vocabularyEntries),
  decoder_vocab_size: tokenId(0),
  share_encoder_decoder_embeddings: flag(true, ''),
  tie_word_embeddings: flag(true, ''),
  decoder_start_token_id: tokenId(58_100),
  eos_token_id: list(tokenId(0), [0], 1),
};

const generationKeys = {
  num_beams: count(1, '', { min: 1 }),
  length_penalty: real(1, ''),
};

/** The only value that each key may have. The last four are from the time when BART's code ran these models. */
const FIXED_IN_MODEL = {
  is_encoder_decoder: true,
  is_decoder: false,
  quantization_config: null,
  add_final_layer_norm: false,
  normalize_before: false,
  normalize_embedding: false,
  static_position_embeddings: true,
};

/** Keys that change which translation is found, with the values at which they do not. */
const FIXED_IN_SEARCH = {
  begin_suppress_tokens: [],
  do_sample: false,
  encoder_no_repeat_ngram_size: 0,
  encoder_repetition_penalty: 1,
  exponential_decay_length_penalty: null,
  force_words_ids: null,
  forced_bos_token_id: null,
  forced_decoder_ids: [],
  guidance_scale: 1,
  min_length: 0,
  min_new_tokens: 0,
  no_repeat_ngram_size: 0,
  num_beam_groups: 1,
  penalty_alpha: 0,
  repetition_penalty: 1,
  sequence_bias: [],
};

export type ModelConfig = Values<typeof modelKeys> & { path: string };

export interface GenerationConfig {
  path: string;
  search: Raw;
  /** The sequences of ids that are never written, by the key that lists them. */
  banned: Record<string, unknown[]>;
}

function valuesOf<D extends Declarations>(keys: D, fields: Raw): Values<D> {
  return { ...defaultsOf(keys), ...checkOptions(keys, fields) };
}

function requireFixed(fixed: Raw, fields: Raw, advice = ''): void {
  for (const [key, only] of Object.entries(fixed)) {
    const [found, wanted] = [fields[key] ?? only, only].map((value) => JSON.stringify(value));
    if (found !== wanted)
      throw new Error(`"${key}" is ${excerpt(found)}, but graphgroup has only ${wanted}${advice}`);
  }
}

function checkModel(fields: Raw): Values<typeof modelKeys> {
  const config = valuesOf(modelKeys, fields);
  requireFixed(FIXED_IN_MODEL, fields);
  const { d_model: width, encoder_attention_heads: heads } = config;
  if (config.decoder_attention_heads !== heads) {
    throw new Error(
      `"decoder_attention_heads" is ${config.decoder_attention_heads} and ` +
        `"encoder_attention_heads" is ${heads}, but graphgroup has one number of heads for both`,
    );
  }
  if (width % 2 !== 0 || width % heads !== 0)
    throw new Error(`"d_model" is ${width}, but must be even and divide into ${heads} heads`);
  return config;
}

function checkGeneration(fields: Raw): Omit<GenerationConfig, 'path'> {
  requireFixed(FIXED_IN_SEARCH, fields, '. To search without it, remove it from the file');
  const { num_beams: beams, length_penalty: penalty } = valuesOf(generationKeys, fields);
  const listOf = (key: string): unknown[] => [fields[key] ?? []].flat();
  return {
    search: { 'beam-size': beams, normalize: penalty },
    banned: { bad_words_ids: listOf('bad_words_ids'), suppress_tokens: listOf('suppress_tokens') },
  };
}

export function readConfigs(folder: string): { model: ModelConfig; generation: GenerationConfig } {
  const path = join(folder, FILES.config);
  const model = readJson(path, 'config', checkModel);
  // Older folders have the settings of the search in config.json.
  const own = join(folder, FILES.generation);
  const generationPath = existsSync(own) ? own : path;
  return readJson(generationPath, 'config', (fields) => {
    // These are the ids that `generate` goes by.
    const { decoder_start_token_id, eos_token_id } = modelKeys;
    const ids = checkOptions({ decoder_start_token_id, eos_token_id }, fields);
    return {
      model: { ...model, ...ids, path },
      generation: { ...checkGeneration(fields), path: generationPath },
    };
  });
}

/** As far as the config tells it. The weights tell which tables are tied, and which positions it has. */
export function architectureOf(config: ModelConfig): Architecture {
  const { vocab_size: words, encoder_ffn_dim: width } = config;
  const targetWords = config.share_encoder_decoder_embeddings ? words : config.decoder_vocab_size;
  return {
    ...defaultsOf(architectureOptions),
    'dim-vocabs': [words, targetWords || words],
    'dim-emb': config.d_model,
    'enc-depth': config.encoder_layers,
    'dec-depth': config.decoder_layers,
    'transformer-heads': config.encoder_attention_heads,
    'transformer-dim-ffn': width,
    'transformer-decoder-dim-ffn': config.decoder_ffn_dim === width ? 0 : config.decoder_ffn_dim,
    'transformer-ffn-activation': ACTIVATIONS[config.activation_function],
    'transformer-norm-epsilon': 1e-5,
    'transformer-unscaled-embeddings': !config.scale_embedding,
    'transformer-start-token': config.decoder_start_token_id,
  };
}
