import type { Tensor } from '@tensorflow/tfjs-core';
import { addNorm } from '../../backends/ops/add-norm.js';
import { attention } from '../../backends/ops/attention.js';
import { type Dropout, NO_DROPOUT } from '../../backends/ops/dropout.js';
import { embed } from '../../backends/ops/embed.js';
import { linear } from '../../backends/ops/linear.js';
import type { OutputInputs } from '../../backends/ops/output.js';
import type { AttentionSpans } from '../../backends/ops/spans.js';
import type { Random } from '../../common/random.js';
import type { Weights } from '../model.js';
import { embeddingName, normNames, OUTPUT_BIAS, outputName, type Stack } from './names.js';
import type { TransformerOptions } from './options.js';
import { positionSignal } from './positions.js';

/** Keys and values, one row for each token that can be attended to. */
export type Memory = { k: Tensor; v: Tensor };

/** The parts of a Transformer, for one pass. All tensors are packed rows: [tokens, width]. */
export class Layers {
  constructor(
    readonly options: TransformerOptions,
    private readonly weights: Weights,
    /** Seeds the dropout masks. Without it there is no dropout. */
    private readonly random?: Random,
  ) {}

  /** Embeddings with their positions, before `transformer-postprocess-emb`. */
  embed(stack: Stack, ids: Int32Array, positions: Int32Array): Tensor {
    const width = this.options['dim-emb'];
    const table = this.weights[embeddingName(this.options, stack)];
    const signal = positionSignal(width, 1 + positions.reduce((a, b) => Math.max(a, b)));
    return embed({ table }, { ids, positions, signal, scale: Math.sqrt(width) });
  }

  /** Runs `layers` between the steps that follow the embeddings and those at the top. */
  stack(stack: Stack, embedded: Tensor, layers: (x: Tensor) => Tensor): Tensor {
    const { 'transformer-postprocess-emb': first, 'transformer-postprocess-top': last } =
      this.options;
    const x = layers(this.steps(first, `${stack}_emb`, 'before', embedded));
    return this.steps(last, `${stack}_top`, 'after', x, embedded);
  }

  memory(prefix: string, x: Tensor): Memory {
    return { k: this.dense(prefix, 'k', x), v: this.dense(prefix, 'v', x) };
  }

  /** `memoryOf` is given the input after its pre-processing, which self-attention attends to. */
  attend(
    prefix: string,
    x: Tensor,
    memoryOf: (input: Tensor) => Memory,
    spans: AttentionSpans,
    causal = false,
  ): Tensor {
    return this.sublayer(`${prefix}_Wo`, x, (input) => {
      const q = this.dense(prefix, 'q', input);
      const heads = this.options['transformer-heads'];
      return this.dense(
        prefix,
        'o',
        attention({ q, ...memoryOf(input) }, { spans, heads, causal }),
      );
    });
  }

  attendToSelf(prefix: string, x: Tensor, spans: AttentionSpans, causal = false): Tensor {
    return this.attend(prefix, x, (input) => this.memory(prefix, input), spans, causal);
  }

  feedForward(prefix: string, x: Tensor): Tensor {
    return this.sublayer(`${prefix}_ffn`, x, (input) => {
      const activation = this.options['transformer-ffn-activation'];
      return this.dense(prefix, '2', this.dense(prefix, '1', input, { activation }));
    });
  }

  output(x: Tensor): OutputInputs {
    return { x, w: this.weights[outputName(this.options)], bias: this.weights[OUTPUT_BIAS] };
  }

  private dense(
    prefix: string,
    suffix: string,
    x: Tensor,
    attrs: Parameters<typeof linear>[1] = {},
  ): Tensor {
    const { [`${prefix}_W${suffix}`]: w, [`${prefix}_b${suffix}`]: bias } = this.weights;
    return linear({ x, w, bias }, attrs);
  }

  private sublayer(prefix: string, x: Tensor, body: (input: Tensor) => Tensor): Tensor {
    const { 'transformer-preprocess': before, 'transformer-postprocess': after } = this.options;
    return this.steps(after, prefix, 'after', body(this.steps(before, prefix, 'before', x)), x);
  }

  /** Applies a string of steps. Each run of dropout, residual and norm in that order is one kernel. */
  private steps(
    steps: string,
    prefix: string,
    place: 'before' | 'after',
    x: Tensor,
    residual?: Tensor,
  ): Tensor {
    for (const [, drop, add, norm] of steps.matchAll(/(d?)(a?)([nr]?)/g)) {
      const dropout = drop ? this.dropout(this.options['transformer-dropout']) : NO_DROPOUT;
      if (dropout.rate === 0 && !add && !norm) continue;
      const names = norm ? normNames(norm, prefix, place) : undefined;
      const scale = names && this.weights[names.scale];
      const bias = names?.bias ? this.weights[names.bias] : undefined;
      const inputs = { x, residual: add ? residual : undefined, scale, bias };
      x = addNorm(inputs, { dropout, rms: norm === 'r' });
    }
    return x;
  }

  private dropout(rate: number): Dropout {
    return this.random && rate > 0 ? { rate, seed: this.random.bits() } : NO_DROPOUT;
  }
}
