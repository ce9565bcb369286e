// Hugging Face's names for the files and tensors of a MarianMT model.
import { layerNames } from '../../transformer/names.js';
import type { Architecture } from '../../transformer/options.js';

export const FILES = {
  config: 'config.json',
  generation: 'generation_config.json',
  tokenizer: 'tokenizer_config.json',
  addedTokens: 'added_tokens.json',
  weights: 'model.safetensors',
  shards: 'model.safetensors.index.json',
  pickle: 'pytorch_model.bin',
  /** Source and target. The second is there only if they differ. */
  vocabularies: ['vocab.json', 'target_vocab.json'],
  segmenters: ['source.spm', 'target.spm'],
};

/**
 * Options that transformers has no place for, which an export states in the header of its weights.
 * transformers drops them when it saves the weights again.
 */
export const METADATA = {
  architecture: ['transformer-norm-epsilon'],
  search: ['max-length-factor'],
} as const;

/** The tensors with a row for each token. */
export const TABLES = {
  shared: 'model.shared.weight',
  encoder: 'model.encoder.embed_tokens.weight',
  decoder: 'model.decoder.embed_tokens.weight',
  output: 'lm_head.weight',
};
export const LOGITS_BIAS = 'final_logits_bias';
export const POSITIONS = ['encoder', 'decoder'].map(
  (stack) => `model.${stack}.embed_positions.weight`,
);

/** Marian's name for each tensor of the layers, by Hugging Face's. */
export function layerTensorNames(architecture: Architecture): Map<string, string> {
  const names = new Map<string, string>();
  for (const stack of ['encoder', 'decoder'] as const) {
    for (const [i, layer] of layerNames(architecture, stack).entries()) {
      const add = (module: string, weight: string, bias: string): void => {
        names.set(`model.${stack}.layers.${i}.${module}.weight`, `${layer}_${weight}`);
        names.set(`model.${stack}.layers.${i}.${module}.bias`, `${layer}_${bias}`);
      };
      const addAttention = (module: string, own: string): void => {
        for (const part of ['q', 'k', 'v', 'out'])
          add(`${module}.${part}_proj`, `${own}_W${part[0]}`, `${own}_b${part[0]}`);
        add(`${module}_layer_norm`, `${own}_Wo_ln_scale`, `${own}_Wo_ln_bias`);
      };
      addAttention('self_attn', 'self');
      if (stack === 'decoder') addAttention('encoder_attn', 'context');
      add('fc1', 'ffn_W1', 'ffn_b1');
      add('fc2', 'ffn_W2', 'ffn_b2');
      add('final_layer_norm', 'ffn_ffn_ln_scale', 'ffn_ffn_ln_bias');
    }
  }
  return names;
}

/** Such a tensor is transposed in Hugging Face's files. */
export function isLayerMatrix(marianName: string): boolean {
  return /_l\d+_.*_W\w$/.test(marianName);
}

/** Hugging Face's shape for a layer's tensor. What is no matrix is a vector there, and a row in Marian. */
export function layerTensorShape(marianName: string, [rows, columns]: number[]): number[] {
  return isLayerMatrix(marianName) ? [columns, rows] : [columns];
}
