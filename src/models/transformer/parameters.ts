import type { ParameterSpec } from '../model.js';
import { embeddingName, layerNames, normNames, OUTPUT_BIAS, outputName } from './names.js';
import type { TransformerOptions } from './options.js';

/** Every tensor of the model, with its shape and how it starts. */
export function transformerParameters(options: TransformerOptions): ParameterSpec[] {
  const width = options['dim-emb'];
  const isSmall = options['weight-init'] === 'small';
  const specs = new Map<string, ParameterSpec>();

  function row(name: string, length: number, fill = 0): void {
    specs.set(name, { name, shape: [1, length], start: { fill } });
  }
  function table(name: string, words: number): void {
    const range = isSmall ? Math.sqrt(6 / (words + width)) : Math.sqrt(3 / width);
    specs.set(name, { name, shape: [words, width], start: { range } });
  }
  function dense(prefix: string, suffix: string, inputs: number, outputs: number): void {
    const name = `${prefix}_W${suffix}`;
    const range = Math.sqrt(6 / (inputs + outputs)) * (isSmall ? 0.5 : 1);
    specs.set(name, { name, shape: [inputs, outputs], start: { range } });
    row(`${prefix}_b${suffix}`, outputs);
  }
  function norms(steps: string, prefix: string, place: 'before' | 'after'): void {
    for (const step of steps.match(/[nr]/g) ?? []) {
      const { scale, bias } = normNames(step, prefix, place);
      row(scale, width, 1);
      if (bias) row(bias, width);
    }
  }
  function sublayer(prefix: string): void {
    norms(options['transformer-preprocess'], prefix, 'before');
    norms(options['transformer-postprocess'], prefix, 'after');
  }
  function attention(prefix: string): void {
    for (const suffix of 'qkvo') dense(prefix, suffix, width, width);
    sublayer(`${prefix}_Wo`);
  }
  function feedForward(prefix: string): void {
    dense(prefix, '1', width, options['transformer-dim-ffn']);
    dense(prefix, '2', options['transformer-dim-ffn'], width);
    sublayer(`${prefix}_ffn`);
  }

  for (const stack of ['encoder', 'decoder'] as const) {
    table(embeddingName(options, stack), options['dim-vocabs'].at(stack === 'encoder' ? 0 : -1)!);
    norms(options['transformer-postprocess-emb'], `${stack}_emb`, 'before');
    for (const layer of layerNames(options, stack)) {
      attention(`${layer}_self`);
      if (stack === 'decoder') attention(`${layer}_context`);
      feedForward(`${layer}_ffn`);
    }
    norms(options['transformer-postprocess-top'], `${stack}_top`, 'after');
  }
  table(outputName(options), options['dim-vocabs'].at(-1)!);
  row(OUTPUT_BIAS, options['dim-vocabs'].at(-1)!);
  return [...specs.values()];
}
