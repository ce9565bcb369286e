import { tf } from '../../backends/tf.js';
import { addNorm } from '../../backends/ops/add-norm.js';
import { attention } from '../../backends/ops/attention.js';
import { type Dropout, isDropped, NO_DROPOUT } from '../../backends/ops/dropout.js';
import { embed, NO_WORD } from '../../backends/ops/embed.js';
import { gatedScan } from '../../backends/ops/gated-scan.js';
import { jointAttention, jointProjection } from '../../backends/ops/joint-attention.js';
import { linear, rectify } from '../../backends/ops/linear.js';
import type { OutputInputs } from '../../backends/ops/output.js';
import type { AttentionSpans } from '../../backends/ops/spans.js';
import type { Random } from '../../common/random.js';
import type { Weights } from '../model.js';
import { embeddingScale } from './architecture.js';
import { embeddingName, layerNames, normNames, OUTPUT_BIAS, outputName } from './names.js';
import type { BeforeOrAfter, Stack } from './names.js';
import type { TransformerOptions } from './options.js';
import { feedForwardWidths } from './parameters.js';
import { lastPosition, positionSignal } from './positions.js';

/** Keys and values, apart or side by side, with one row for each token that can be attended to. */
export type Memory = [k: tf.Tensor, v: tf.Tensor] | [kv: tf.Tensor];

interface Attending {
  spans: AttentionSpans;
  causal?: boolean;
  /** Is given the sublayer's input after pre-processing. By default, that is what is attended to. */
  memory?: (input: tf.Tensor) => Memory;
  /** Is shown the queries and keys. The memory must have its keys apart. */
  observe?: (q: tf.Tensor, k: tf.Tensor) => void;
}

/** Returns the layer's output, and then any other tensors that must outlast it. */
type RunLayer = (x: tf.Tensor, prefix: string, index: number) => tf.Tensor[];

/** The parts of a Transformer, for one pass. All tensors are packed rows: [tokens, width]. */
export class Layers {
  constructor(
    readonly options: TransformerOptions,
    private readonly weights: Weights,
    /** Seeds the dropout masks. Without it there is no dropout. */
    private readonly random?: Random,
  ) {}

  /** Embeddings with their positions, before `transformer-postprocess-emb`. */
  private embed(stack: Stack, words: Int32Array, positions: Int32Array): tf.Tensor {
    const { options } = this;
    const width = options['dim-emb'];
    const table = this.weights[embeddingName(options, stack)];
    const dropout = this.dropout(options[stack === 'encoder' ? 'dropout-src' : 'dropout-trg']);
    const ids =
      dropout.rate > 0 ? words.map((id, i) => (isDropped(dropout, i) ? NO_WORD : id)) : words;
    const scale = 1 / (1 - dropout.rate);
    if (options['transformer-disable-position-embeddings']) {
      const signal = new Float32Array(width);
      return embed({ table }, { ids, scale, signal, positions: new Int32Array(ids.length) });
    }
    const signal = positionSignal(
      options['transformer-positions'],
      width,
      1 + lastPosition(positions),
    );
    return embed({ table }, { ids, scale: scale * embeddingScale(options), signal, positions });
  }

  /** Embeds the words, and runs each layer between the operations that follow that and those at the top. */
  stack(stack: Stack, words: Int32Array, positions: Int32Array, runLayer: RunLayer): tf.Tensor {
    const { 'transformer-postprocess-emb': first, 'transformer-postprocess-top': last } =
      this.options;
    const embedded = this.embed(stack, words, positions);
    let x = this.process(first, `${stack}_emb`, 'before', embedded);
    for (const [i, layer] of layerNames(this.options, stack).entries()) {
      // So that what the backward pass does not need is free for the next layer.
      [x] = tf.tidy(() => runLayer(x, layer, i));
    }
    return this.process(last, `${stack}_top`, 'after', x, embedded);
  }

  /** One product gives both keys and values, where the backend has a kernel for that. */
  memory(prefix: string, x: tf.Tensor, apart = false): Memory {
    if (!apart && jointProjection.hasKernel()) return [this.projectJointly(prefix, 'kv', x)];
    return [this.dense(prefix, 'k', x), this.dense(prefix, 'v', x)];
  }

  attend(prefix: string, x: tf.Tensor, attending: Attending): tf.Tensor {
    return this.sublayer(`${prefix}_Wo`, `${prefix}_Wo`, x, (input) => {
      const mixed = this.mix(prefix, input, attending);
      return this.options['transformer-no-projection'] ? mixed : this.dense(prefix, 'o', mixed);
    });
  }

  /** The SSRU, along sentences of these lengths. `cells` is its state after each row. */
  recur(
    prefix: string,
    x: tf.Tensor,
    lengths: Int32Array,
    initial?: tf.Tensor,
  ): { output: tf.Tensor; cells: tf.Tensor } {
    const { options, weights } = this;
    const project = (suffix: string, input: tf.Tensor): tf.Tensor => {
      if (!options['layer-normalization']) return this.dense(prefix, suffix, input);
      const product = linear({ x: input, w: weights[`${prefix}_W${suffix}`] }, {});
      const scale = weights[`${prefix}_gamma${suffix}`];
      const bias = weights[`${prefix}_b${suffix}`];
      return addNorm({ x: product, scale, bias }, { epsilon: options['transformer-norm-epsilon'] });
    };
    let cells!: tf.Tensor;
    const output = this.sublayer(prefix, `${prefix}_ffn`, x, (whole) => {
      const dropout = this.dropout(options['dropout-rnn']);
      const input = dropout.rate > 0 ? addNorm({ x: whole }, { dropout }) : whole;
      cells = gatedScan(
        { x: project('', input), gates: project('f', input), initial },
        { lengths },
      );
      const states = rectify({ x: cells }, {});
      return options['transformer-rnn-projection'] ? this.dense(prefix, 'o', states) : states;
    });
    return { output, cells };
  }

  feedForward(stack: Stack, prefix: string, x: tf.Tensor): tf.Tensor {
    const { options } = this;
    const depth = feedForwardWidths(options, stack).length - 1;
    const activation = options['transformer-ffn-activation'];
    return this.sublayer(`${prefix}_ffn`, `${prefix}_ffn`, x, (hidden) => {
      for (let i = 1; i < depth; i++) {
        const dropout = this.dropout(options['transformer-dropout-ffn']);
        hidden = this.dense(prefix, `${i}`, hidden, { activation, dropout });
      }
      return this.dense(prefix, `${depth}`, hidden);
    });
  }

  output(x: tf.Tensor): OutputInputs {
    return { x, w: this.weights[outputName(this.options)], bias: this.weights[OUTPUT_BIAS] };
  }

  /** A copy of the output layer that has only these words. */
  outputRows(words: Int32Array): Omit<OutputInputs, 'x'> {
    const bias = this.weights[OUTPUT_BIAS];
    return tf.tidy(() => {
      const rows = tf.tensor1d(words, 'int32');
      const w = tf.gather(this.weights[outputName(this.options)], rows);
      if (!bias) return { w };
      return { w, bias: tf.reshape(tf.gather(tf.reshape(bias, [-1, 1]), rows), [1, -1]) };
    });
  }

  /** Attention, up to its output projection. */
  private mix(
    prefix: string,
    x: tf.Tensor,
    { spans, causal, memory, observe }: Attending,
  ): tf.Tensor {
    const heads = this.options['transformer-heads'];
    const dropout = this.dropout(this.options['transformer-dropout-attention']);
    const attrs = { spans, heads, causal, dropout };
    if (!memory && jointProjection.hasKernel())
      return jointAttention({ q: this.projectJointly(prefix, 'qkv', x) }, attrs);
    const q = this.dense(prefix, 'q', x);
    const [k, v] = memory?.(x) ?? this.memory(prefix, x);
    if (!v) return jointAttention({ q, kv: k }, attrs);
    observe?.(q, k);
    return attention({ q, k, v }, attrs);
  }

  private projectJointly(prefix: string, parts: 'kv' | 'qkv', x: tf.Tensor): tf.Tensor {
    const of = (suffix: string): tf.Tensor => this.weights[`${prefix}_${suffix}`];
    const queries = parts === 'qkv' && { wq: of('Wq'), bq: of('bq') };
    return jointProjection(
      { x, ...queries, wk: of('Wk'), bk: of('bk'), wv: of('Wv'), bv: of('bv') },
      {},
    );
  }

  private dense(
    prefix: string,
    suffix: string,
    x: tf.Tensor,
    attrs: Parameters<typeof linear>[1] = {},
  ): tf.Tensor {
    const { [`${prefix}_W${suffix}`]: w, [`${prefix}_b${suffix}`]: bias } = this.weights;
    return linear({ x, w, bias }, attrs);
  }

  /** `before` and `after` are the prefixes of the tensors of the operations around the body. */
  private sublayer(
    before: string,
    after: string,
    x: tf.Tensor,
    body: (input: tf.Tensor) => tf.Tensor,
  ): tf.Tensor {
    const input = this.process(this.options['transformer-preprocess'], before, 'before', x);
    return this.process(this.options['transformer-postprocess'], after, 'after', body(input), x);
  }

  /** Applies a string of operations, such as `dan`. Each run of dropout, residual and norm in that order is one kernel. */
  private process(
    operations: string,
    prefix: string,
    when: BeforeOrAfter,
    x: tf.Tensor,
    residual?: tf.Tensor,
  ): tf.Tensor {
    const epsilon = this.options['transformer-norm-epsilon'];
    for (const [, highway, drop, add, norm] of operations.matchAll(/(h?)(d?)(a?)([nr]?)/g)) {
      if (highway) x = this.highway(prefix, x, residual!);
      const dropout = drop ? this.dropout(this.options['transformer-dropout']) : NO_DROPOUT;
      if (dropout.rate === 0 && !add && !norm) continue;
      const names = norm ? normNames(norm, prefix, when) : undefined;
      const scale = names && this.weights[names.scale];
      const bias = names?.bias ? this.weights[names.bias] : undefined;
      const inputs = { x, residual: add ? residual : undefined, scale, bias };
      x = addNorm(inputs, { dropout, rms: norm === 'r', epsilon });
    }
    return x;
  }

  /** A gated mix of the two, which is one step of a scan that starts from `x`. */
  private highway(prefix: string, x: tf.Tensor, residual: tf.Tensor): tf.Tensor {
    const lengths = new Int32Array(x.shape[0]).fill(1);
    return gatedScan(
      { x: residual, gates: this.dense(prefix, 'h', residual), initial: x },
      { lengths },
    );
  }

  private dropout(rate: number): Dropout {
    return this.random && rate > 0 ? { rate, seed: this.random.bits() } : NO_DROPOUT;
  }
}
