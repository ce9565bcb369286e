// The files of a MarianMT folder other than its weights: configs, vocabularies and SentencePiece models.
import { PAD } from '../../../data/stored-vocabulary.js';
import { END, UNKNOWN } from '../../../data/vocabulary.js';
import { sharesEmbeddings } from '../../transformer/architecture.js';
import { embeddingName, outputName } from '../../transformer/names.js';
import type { Architecture } from '../../transformer/options.js';
import type { Files, WholeModel } from '../format.js';
import { formatJson } from './json-file.js';
import { FILES } from './names.js';
import { bannedIds, haveSameTokens } from './special-tokens.js';

/** The most tokens in a sentence. transformers has a table of positions, and so needs a limit. */
export const MOST_POSITIONS = 512;

function tokenIds({ architecture, vocabularies: [, { tokens }] }: WholeModel): object {
  return {
    decoder_start_token_id: architecture['transformer-start-token'],
    eos_token_id: tokens.indexOf(END),
    forced_eos_token_id: tokens.indexOf(END),
    pad_token_id: tokens.indexOf(PAD),
  };
}

/** The part of config.json that transformers.js reads too. */
export function stackSizes(architecture: Architecture): object {
  return {
    d_model: architecture['dim-emb'],
    encoder_layers: architecture['enc-depth'],
    decoder_layers: architecture['dec-depth'],
    encoder_attention_heads: architecture['transformer-heads'],
    decoder_attention_heads: architecture['transformer-heads'],
  };
}

function modelConfig(model: WholeModel): object {
  const { architecture } = model;
  const width = architecture['transformer-dim-ffn'];
  return {
    model_type: 'marian',
    architectures: ['MarianMTModel'],
    is_encoder_decoder: true,
    ...stackSizes(architecture),
    encoder_ffn_dim: width,
    decoder_ffn_dim: architecture['transformer-decoder-dim-ffn'] || width,
    activation_function: architecture['transformer-ffn-activation'],
    scale_embedding: !architecture['transformer-unscaled-embeddings'],
    max_position_embeddings: MOST_POSITIONS,
    vocab_size: architecture['dim-vocabs'][0],
    decoder_vocab_size: architecture['dim-vocabs'][1],
    share_encoder_decoder_embeddings: sharesEmbeddings(architecture),
    tie_word_embeddings: outputName(architecture) === embeddingName(architecture, 'decoder'),
    ...tokenIds(model),
  };
}

function generationConfig(model: WholeModel): object {
  const { 'beam-size': beams, normalize } = model.search;
  return {
    ...tokenIds(model),
    bad_words_ids: bannedIds(model.vocabularies[1].tokens).map((id) => [id]),
    max_length: MOST_POSITIONS,
    num_beams: beams,
    // transformers does not save a config that has this with one beam.
    ...(beams > 1 && { length_penalty: normalize }),
  };
}

/** `model` must come from `withSpecialTokens`. */
export function settingsFiles(model: WholeModel): Files {
  const isJoint = haveSameTokens(model.vocabularies);
  const tokenizer = {
    tokenizer_class: 'MarianTokenizer',
    separate_vocabs: !isJoint,
    eos_token: END,
    unk_token: UNKNOWN,
    pad_token: PAD,
    model_max_length: MOST_POSITIONS,
    clean_up_tokenization_spaces: false,
  };
  const files: Files = new Map([
    [FILES.config, formatJson(modelConfig(model))],
    [FILES.generation, formatJson(generationConfig(model))],
    [FILES.tokenizer, formatJson(tokenizer)],
  ]);
  for (const [side, { tokens, segmenter }] of model.vocabularies.entries()) {
    files.set(FILES.segmenters[side], [segmenter!]);
    if (side > 0 && isJoint) continue;
    const ids = Object.fromEntries(tokens.map((token, id) => [token, id]));
    files.set(FILES.vocabularies[side], formatJson(ids));
  }
  return files;
}
