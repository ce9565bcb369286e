// The layers of ../layers.ts as plans, for search on prepared weights. The two must compute the same.
import type { HostBackend } from '../../../backends/native/host-backend.js';
import type { PreparedMatrix } from '../../../backends/native/prepared/matrix.js';
import { embeddingsOf, matrixOf } from '../../../backends/native/prepared/tensors.js';
import { ACTIVATIONS } from '../../../backends/ops/linear.js';
import type { Weights } from '../../model.js';
import { embeddingScale } from '../architecture.js';
import { type BeforeOrAfter, embeddingName, layerNames, normNames, type Stack } from '../names.js';
import type { TransformerOptions } from '../options.js';
import { feedForwardWidths } from '../parameters.js';
import { lastPosition, positionSignal } from '../positions.js';
import type { Call, Rows } from './plan.js';

export interface Tokens {
  ids: Int32Array;
  positions: Int32Array;
  /** A 1 for each row. */
  ones: Int32Array;
  /** Which rows of the source each row attends to, as `AttentionSpans` packs them. */
  sourceSpans: Int32Array;
}

export type Attend<Pass> = (q: Float32Array, y: Float32Array, pass: Pass) => void;

/** A layer's matrix and bias, as a function from x to y. */
export type Dense = (x: Float32Array, y: Float32Array) => void;

/** Lists the calls of one stack. */
export class Planner<Pass extends Tokens> {
  readonly calls: Call<Pass>[] = [];
  protected readonly addon: HostBackend['addon'];
  protected readonly width: number;
  protected readonly heads: number;

  constructor(
    protected readonly options: TransformerOptions,
    private readonly weights: Weights,
    private readonly backend: HostBackend,
  ) {
    this.addon = backend.addon;
    this.width = options['dim-emb'];
    this.heads = options['transformer-heads'];
  }

  product(prefix: string, suffix: string, activation = 0): Dense {
    const matrix = this.matrix(prefix, suffix);
    const bias = this.floats(`${prefix}_b${suffix}`);
    return (x, y) => matrix.linear(x, bias, y, activation);
  }

  protected stack(stack: Stack, attend: (x: Rows, layer: string, index: number) => Rows): void {
    const { options } = this;
    const embedded = this.embed(stack);
    let x = this.process(
      options['transformer-postprocess-emb'],
      `${stack}_emb`,
      'before',
      embedded,
    );
    for (const [i, layer] of layerNames(options, stack).entries())
      x = this.feedForward(stack, `${layer}_ffn`, attend(x, layer, i));
    this.process(options['transformer-postprocess-top'], `${stack}_top`, 'after', x, embedded);
  }

  /** `memory` is given the sublayer's input after pre-processing. */
  protected attend(
    prefix: string,
    x: Rows,
    memory: (input: Rows) => { inputs: Rows[]; attend: Attend<Pass> },
  ): Rows {
    return this.sublayer(`${prefix}_Wo`, `${prefix}_Wo`, x, (input) => {
      const { inputs, attend } = memory(input);
      const q = this.dense(prefix, 'q', input);
      const mixed = this.call([q, ...inputs], (y, pass) => attend(q.data, y, pass));
      return this.options['transformer-no-projection'] ? mixed : this.dense(prefix, 'o', mixed);
    });
  }

  protected dense(prefix: string, suffix: string, x: Rows, activation = 0): Rows {
    const product = this.product(prefix, suffix, activation);
    return this.call([x], (y) => product(x.data, y), this.matrix(prefix, suffix).data.outputs);
  }

  protected sublayer(before: string, after: string, x: Rows, body: (input: Rows) => Rows): Rows {
    const input = this.process(this.options['transformer-preprocess'], before, 'before', x);
    return this.process(this.options['transformer-postprocess'], after, 'after', body(input), x);
  }

  /** With the names of no scale, nothing is normalised. */
  protected addNorm(
    x: Rows,
    residual: Rows | undefined,
    names?: { scale: string; bias?: string },
    isCentered = true,
  ): Rows {
    const { addon, width } = this;
    const epsilon = this.options['transformer-norm-epsilon'];
    const scale = this.floats(names?.scale);
    const bias = this.floats(names?.bias);
    // prettier-ignore
    return this.call([x, residual], (y) => addon.addNorm(x.data, residual?.data, scale, bias, y,
      undefined, undefined, width, isCentered, epsilon, 0, 0));
  }

  protected call(inputs: Call<Pass>['inputs'], run: Call<Pass>['run'], width = this.width): Rows {
    const output = { width, data: new Float32Array() };
    this.calls.push({ inputs, output, run });
    return output;
  }

  protected matrix(prefix: string, suffix: string): PreparedMatrix {
    return matrixOf(this.weights[`${prefix}_W${suffix}`])!;
  }

  private floats(name?: string): Float32Array | undefined {
    return name ? this.backend.floats(this.weights[name]) : undefined;
  }

  private embed(stack: Stack): Rows {
    const { addon, options, width } = this;
    const embeddings = this.weights[embeddingName(options, stack)];
    const embed = (
      y: Float32Array,
      words: Int32Array,
      signal: Float32Array,
      positions: Int32Array,
      scale: number,
    ): void => {
      const { table, ids } = embeddingsOf(this.backend, embeddings, words);
      addon.embed(table, ids, signal, positions, y, width, scale);
    };
    if (options['transformer-disable-position-embeddings']) {
      const zeros = new Float32Array(width);
      return this.call([], (y, { ids }) => embed(y, ids, zeros, new Int32Array(ids.length), 1));
    }
    const kind = options['transformer-positions'];
    const scale = embeddingScale(options);
    return this.call([], (y, { ids, positions }) => {
      const signal = positionSignal(kind, width, 1 + lastPosition(positions));
      embed(y, ids, signal, positions, scale);
    });
  }

  private feedForward(stack: Stack, prefix: string, x: Rows): Rows {
    const depth = feedForwardWidths(this.options, stack).length - 1;
    const activation = ACTIVATIONS.indexOf(this.options['transformer-ffn-activation']);
    return this.sublayer(`${prefix}_ffn`, `${prefix}_ffn`, x, (hidden) => {
      for (let i = 1; i < depth; i++) hidden = this.dense(prefix, `${i}`, hidden, activation);
      return this.dense(prefix, `${depth}`, hidden);
    });
  }

  private process(
    operations: string,
    prefix: string,
    when: BeforeOrAfter,
    x: Rows,
    residual?: Rows,
  ): Rows {
    for (const [, highway, add, norm] of operations.matchAll(/(h?)d?(a?)([nr]?)/g)) {
      if (highway) x = this.highway(prefix, x, residual!);
      if (!add && !norm) continue;
      const names = norm ? normNames(norm, prefix, when) : undefined;
      x = this.addNorm(x, add ? residual : undefined, names, norm !== 'r');
    }
    return x;
  }

  private highway(prefix: string, x: Rows, residual: Rows): Rows {
    const gates = this.dense(prefix, 'h', residual);
    return this.call([residual, gates, x], (y, { ones }) =>
      this.addon.gatedScan(residual.data, gates.data, x.data, y, ones, this.width),
    );
  }
}

export class EncoderPlanner extends Planner<Tokens> {
  plan(): Call<Tokens>[] {
    const { addon, width, heads } = this;
    this.stack('encoder', (x, layer) =>
      this.attend(`${layer}_self`, x, (input) => {
        const k = this.dense(`${layer}_self`, 'k', input);
        const v = this.dense(`${layer}_self`, 'v', input);
        const attend: Attend<Tokens> = (q, y, { sourceSpans }) =>
          addon.attention(q, k.data, v.data, y, undefined, sourceSpans, width, heads, false, 0, 0);
        return { inputs: [k, v], attend };
      }),
    );
    return this.calls;
  }
}
