import type { Exporter } from './format.js';

/** The values of `export --to`. Each format's code is loaded when it is asked for. */
export const exporters: Record<string, () => Promise<Exporter>> = {
  onnx: async () => (await import('./onnx/export.js')).exportOnnx,
  huggingface: async () => (await import('./huggingface/export.js')).exportHuggingFace,
  bergamot: async () => (await import('./bergamot/export.js')).exportBergamot,
  marian: async () => (await import('./marian/export.js')).exportMarian,
};
