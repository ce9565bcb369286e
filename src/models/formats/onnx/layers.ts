// The parts of ../../transformer/layers.ts as ONNX operators, on padded batches: [sentences, tokens, width].
import { embeddingScale } from '../../transformer/architecture.js';
import { type BeforeOrAfter, layerNames, normNames, type Stack } from '../../transformer/names.js';
import type { Architecture } from '../../transformer/options.js';
import { feedForwardWidths } from '../../transformer/parameters.js';
import { positionFrequencies } from '../../transformer/positions.js';
import type { Graph, Value } from './graph.js';
import { DataType, type Port } from './protobuf.js';
import type { FloatWeights } from './weights.js';

/** Keys and values, each [sentences, heads, tokens, width of a head]. */
export type Memory = Value[];

/** The score of what must get no weight. */
export const EXCLUDED = -1e9;

export class Layers {
  constructor(
    readonly options: Architecture,
    readonly graph: Graph,
    readonly weights: FloatWeights,
  ) {}

  /** Adds the positions to the embeddings, and runs the layers with the operations around them. */
  stack(
    stack: Stack,
    embeddings: Value,
    positions: Value,
    runLayer: (x: Value, prefix: string, index: number) => Value,
  ): Value {
    const { options } = this;
    const embedded = this.addPositions(embeddings, positions);
    let x = this.process(
      options['transformer-postprocess-emb'],
      `${stack}_emb`,
      'before',
      embedded,
    );
    for (const [i, layer] of layerNames(options, stack).entries()) x = runLayer(x, layer, i);
    return this.process(
      options['transformer-postprocess-top'],
      `${stack}_top`,
      'after',
      x,
      embedded,
    );
  }

  /** What is added to attention's scores so that they see only the keys where `isSeen` holds. */
  mask(isSeen: Value): Value {
    const { graph } = this;
    return graph.op('Where', [isSeen, graph.float(0), graph.float(EXCLUDED)]);
  }

  /** The same, from ones for tokens and zeros for padding. */
  paddingMask(attentionMask: Value): Value {
    const { graph } = this;
    const isToken = graph.op('Cast', [attentionMask], { to: DataType.bool });
    return graph.op('Unsqueeze', [this.mask(isToken), graph.integers(1, 2)]);
  }

  memory(prefix: string, x: Value): Memory {
    return ['k', 'v'].map((suffix) => this.splitHeads(this.dense(prefix, suffix, x)));
  }

  /** `memory` is given the sublayer's input after pre-processing. */
  attend(prefix: string, x: Value, mask: Value, memory: (input: Value) => Memory): Value {
    const { graph, options } = this;
    const scale = graph.float(Math.sqrt(options['transformer-heads'] / options['dim-emb']));
    return this.sublayer(`${prefix}_Wo`, `${prefix}_Wo`, x, (input) => {
      const queries = this.splitHeads(graph.op('Mul', [this.dense(prefix, 'q', input), scale]));
      const [keys, values] = memory(input);
      const columns = graph.op('Transpose', [keys], { perm: [0, 1, 3, 2] });
      const scores = graph.op('Add', [graph.op('MatMul', [queries, columns]), mask]);
      const mixed = this.joinHeads(graph.op('MatMul', [graph.op('Softmax', [scores]), values]));
      return options['transformer-no-projection'] ? mixed : this.dense(prefix, 'o', mixed);
    });
  }

  /** The SSRU. `initial` and `last` are its cells before and after these tokens: [sentences, width]. */
  recur(prefix: string, x: Value, initial: Value): { output: Value; last: Value } {
    const { graph, options, weights } = this;
    const project = (suffix: string, input: Value): Value => {
      if (!options['layer-normalization']) return this.dense(prefix, suffix, input);
      const product = weights.multiply(input, `${prefix}_W${suffix}`);
      return this.layerNorm(product, `${prefix}_gamma${suffix}`, `${prefix}_b${suffix}`);
    };
    const row = (stem: string): Port => ({
      name: graph.newName(stem),
      type: 'float',
      shape: ['batch_size', options['dim-emb']],
    });
    const body = graph.subgraph(() => {
      const [before, input, gates] = ['cells', 'input', 'gates'].map((stem) =>
        graph.input(row(stem)),
      );
      const after = this.gate(gates, before, input);
      graph.output(row('carried'), after);
      graph.output(row('collected'), after);
    });
    let last = initial;
    const output = this.sublayer(prefix, `${prefix}_ffn`, x, (input) => {
      const inputs = [initial, project('', input), project('f', input)];
      const along = { num_scan_inputs: 2, scan_input_axes: [1, 1], scan_output_axes: [1] };
      const [carried, cells] = graph.opWithOutputs(2, 'Scan', inputs, { body, ...along });
      last = carried;
      const states = graph.op('Relu', [cells]);
      return options['transformer-rnn-projection'] ? this.dense(prefix, 'o', states) : states;
    });
    return { output, last };
  }

  feedForward(stack: Stack, prefix: string, x: Value): Value {
    const depth = feedForwardWidths(this.options, stack).length - 1;
    return this.sublayer(`${prefix}_ffn`, `${prefix}_ffn`, x, (hidden) => {
      for (let i = 1; i < depth; i++) hidden = this.activate(this.dense(prefix, `${i}`, hidden));
      return this.dense(prefix, `${depth}`, hidden);
    });
  }

  addBias(x: Value, name: string): Value {
    const bias = this.weights.vector(name);
    return bias ? this.graph.op('Add', [x, bias]) : x;
  }

  /** The signal is computed, not stored, so that sentences may be of any length. */
  private addPositions(embeddings: Value, positions: Value): Value {
    const { graph, options } = this;
    if (options['transformer-disable-position-embeddings']) return embeddings;
    const frequencies = positionFrequencies(options['transformer-positions'], options['dim-emb']);
    const column = graph.op('Unsqueeze', [positions, graph.integers(1)]);
    const angles = graph.op('Mul', [
      graph.op('Cast', [column], { to: DataType.float }),
      graph.constant('frequencies', [frequencies.length], Float32Array.from(frequencies)),
    ]);
    const waves = [graph.op('Sin', [angles]), graph.op('Cos', [angles])];
    const scaled = graph.op('Mul', [embeddings, graph.float(embeddingScale(options))]);
    return graph.op('Add', [scaled, graph.op('Concat', waves, { axis: 1 })]);
  }

  private splitHeads(x: Value): Value {
    const { graph, options } = this;
    const heads = options['transformer-heads'];
    const split = graph.op('Reshape', [x, graph.integers(0, 0, heads, options['dim-emb'] / heads)]);
    return graph.op('Transpose', [split], { perm: [0, 2, 1, 3] });
  }

  private joinHeads(x: Value): Value {
    const { graph } = this;
    const byToken = graph.op('Transpose', [x], { perm: [0, 2, 1, 3] });
    return graph.op('Reshape', [byToken, graph.integers(0, 0, this.options['dim-emb'])]);
  }

  private dense(prefix: string, suffix: string, x: Value): Value {
    return this.addBias(this.weights.multiply(x, `${prefix}_W${suffix}`), `${prefix}_b${suffix}`);
  }

  private activate(x: Value): Value {
    const { graph } = this;
    switch (this.options['transformer-ffn-activation']) {
      case 'relu':
        return graph.op('Relu', [x]);
      case 'swish':
        return graph.op('Mul', [x, graph.op('Sigmoid', [x])]);
      case 'gelu': {
        const erf = graph.op('Erf', [graph.op('Div', [x, graph.float(Math.SQRT2)])]);
        const doubled = graph.op('Mul', [x, graph.op('Add', [erf, graph.float(1)])]);
        return graph.op('Mul', [doubled, graph.float(0.5)]);
      }
    }
  }

  private sublayer(before: string, after: string, x: Value, body: (input: Value) => Value): Value {
    const input = this.process(this.options['transformer-preprocess'], before, 'before', x);
    return this.process(this.options['transformer-postprocess'], after, 'after', body(input), x);
  }

  /** Applies a string of operations, such as `dan`. Dropout is for training only. */
  private process(
    operations: string,
    prefix: string,
    when: BeforeOrAfter,
    x: Value,
    residual = x,
  ): Value {
    for (const operation of operations) {
      const { scale, bias } = normNames(operation, prefix, when);
      if (operation === 'a') x = this.graph.op('Add', [x, residual]);
      if (operation === 'h') x = this.gate(this.dense(prefix, 'h', residual), x, residual);
      if (operation === 'n') x = this.layerNorm(x, scale, bias!);
      if (operation === 'r') x = this.rmsNorm(x, scale);
    }
    return x;
  }

  /** `g * open + (1 - g) * closed`, where `g = sigmoid(gates)`. */
  private gate(gates: Value, open: Value, closed: Value): Value {
    const { graph } = this;
    const difference = graph.op('Sub', [open, closed]);
    return graph.op('Add', [closed, graph.op('Mul', [graph.op('Sigmoid', [gates]), difference])]);
  }

  private layerNorm(x: Value, scale: string, bias: string): Value {
    const vectors = [scale, bias].flatMap((name) => this.weights.vector(name) ?? []);
    const epsilon = { float: this.options['transformer-norm-epsilon'] };
    return this.graph.op('LayerNormalization', [x, ...vectors], { epsilon });
  }

  private rmsNorm(x: Value, scale: string): Value {
    const { graph } = this;
    const meanSquare = graph.op('ReduceMean', [graph.op('Mul', [x, x])], { axes: [2] });
    const epsilon = graph.float(this.options['transformer-norm-epsilon']);
    const root = graph.op('Sqrt', [graph.op('Add', [meanSquare, epsilon])]);
    return graph.op('Mul', [graph.op('Div', [x, root]), this.weights.vector(scale)!]);
  }
}
