// decoder_model_merged.onnx, with the names of inputs and outputs that transformers.js expects.
// One graph serves the first step, whose caches are empty, and all later ones.
import { isRecurrent } from '../../transformer/architecture.js';
import { embeddingName, layerNames, OUTPUT_BIAS, outputName } from '../../transformer/names.js';
import { SOURCE_AXES } from './encoder.js';
import type { Value } from './graph.js';
import { EXCLUDED, type Layers, type Memory } from './layers.js';
import { DataType, type Port } from './protobuf.js';

const TARGET_AXES = ['batch_size', 'decoder_sequence_length'];

/** When a translation ends. */
export interface Ending {
  /** The id of `</s>`, and how many ids there are. */
  end: number;
  words: number;
  maxLengthFactor: number;
}

/** The keys and the values of one layer's cache. `tokens` names their third axis. */
function cachePorts({ options }: Layers, name: string, tokens: string): Port[] {
  const heads = options['transformer-heads'];
  const shape = ['batch_size', heads, tokens, options['dim-emb'] / heads];
  return ['key', 'value'].map((part) => ({ name: `${name}.${part}`, type: 'float', shape }));
}

function cacheInput(layers: Layers, layer: number, of: 'encoder' | 'decoder'): Memory {
  const ports = cachePorts(layers, `past_key_values.${layer}.${of}`, `past_${of}_sequence_length`);
  return ports.map((port) => layers.graph.input(port));
}

function cacheOutput(layers: Layers, name: string, tokens: string, memory: Memory): void {
  for (const [i, port] of cachePorts(layers, name, tokens).entries())
    layers.graph.output(port, memory[i]);
}

/** For each layer, the keys and values of the source. Only the first step computes them. */
function sourceMemories(layers: Layers): Memory[] {
  const { graph, options } = layers;
  const shape = [...SOURCE_AXES, options['dim-emb']];
  const encoded = graph.input({ name: 'encoder_hidden_states', type: 'float', shape });
  const isCached = graph.input({ name: 'use_cache_branch', type: 'bool', shape: [1] });
  const names = layerNames(options, 'decoder');
  const cached = names.map((_, i) => cacheInput(layers, i, 'encoder'));
  const branch = (memoryOf: (layer: number) => Memory) =>
    graph.subgraph(() => {
      for (const i of names.keys())
        cacheOutput(layers, graph.newName('source'), SOURCE_AXES[1], memoryOf(i));
    });
  const all = graph.opWithOutputs(2 * names.length, 'If', [isCached], {
    then_branch: branch((i) => cached[i]),
    else_branch: branch((i) => layers.memory(`${names[i]}_context`, encoded)),
  });
  return names.map((_, i) => all.slice(2 * i, 2 * i + 2));
}

/** Whatever the first id is, the first embedding is that of the model's start token, or zeros. */
function embed({ graph, options, weights }: Layers, ids: Value, positions: Value): Value {
  const table = embeddingName(options, 'decoder');
  const start = options['transformer-start-token'];
  const isFirst = graph.op('Equal', [positions, graph.integer(0)]);
  if (start >= 0)
    return weights.lookUp(graph.op('Where', [isFirst, graph.integer(start), ids]), table);
  const isFirstRow = graph.op('Unsqueeze', [isFirst, graph.integers(1)]);
  return graph.op('Where', [isFirstRow, graph.float(0), weights.lookUp(ids, table)]);
}

function attendToPast(
  layers: Layers,
  prefix: string,
  x: Value,
  past: Memory,
  mask: Value,
): { output: Value; present: Memory } {
  let present = past;
  const output = layers.attend(prefix, x, mask, (input) => {
    present = layers
      .memory(prefix, input)
      .map((latest, i) => layers.graph.op('Concat', [past[i], latest], { axis: 2 }));
    return present;
  });
  return { output, present };
}

/**
 * An SSRU has no keys and values. Its cells are kept as the only token of the keys. The values get a
 * token for each step, since their length tells the position.
 */
function recur(
  layers: Layers,
  prefix: string,
  x: Value,
  [cells, steps]: Memory,
): { output: Value; present: Memory } {
  const { graph, options } = layers;
  // At the first step there is no token, and the sum is zeros.
  const sum = graph.op('ReduceSum', [cells, graph.integers(2)]);
  const { output, last } = layers.recur(prefix, x, graph.op('Flatten', [sum]));
  const heads = options['transformer-heads'];
  const asTokens = graph.integers(0, heads, -1, options['dim-emb'] / heads);
  const added = graph.op('Reshape', [x, asTokens]);
  return {
    output,
    present: [
      graph.op('Reshape', [last, asTokens]),
      graph.op('Concat', [steps, added], { axis: 2 }),
    ],
  };
}

/**
 * Leaves only `</s>` to a sentence that has ended, since transformers.js goes on with all sentences
 * until they end at the same step. So too where graphgroup's search would stop: at
 * `max-length-factor`, and at once for an empty source.
 */
function forceEnd(
  { graph }: Layers,
  { logits, ids, positions, isToken }: Record<'logits' | 'ids' | 'positions' | 'isToken', Value>,
  { end, words, maxLengthFactor }: Ending,
): Value {
  const toFloat = (x: Value): Value => graph.op('Cast', [x], { to: DataType.float });
  const sourceLength = graph.op('ReduceSum', [isToken, graph.integers(1)]);
  const limit = graph.op('Mul', [toFloat(sourceLength), graph.float(maxLengthFactor)]);
  const hasEnded = graph.op('And', [
    graph.op('Equal', [ids, graph.integer(end)]),
    graph.op('Greater', [positions, graph.integer(0)]),
  ]);
  const isAtLimit = graph.op('GreaterOrEqual', [toFloat(positions), limit]);
  const isEmpty = graph.op('Equal', [sourceLength, graph.integer(1)]);
  const mustEnd = graph.op('Or', [graph.op('Or', [hasEnded, isAtLimit]), isEmpty]);
  const onlyEnd = new Float32Array(words).fill(EXCLUDED).with(end, 0);
  return graph.op('Where', [
    graph.op('Unsqueeze', [mustEnd, graph.integers(2)]),
    graph.constant('only_end', [words], onlyEnd),
    logits,
  ]);
}

export function buildDecoder(layers: Layers, ending: Ending): void {
  const { graph, options, weights } = layers;
  const ids = graph.input({ name: 'input_ids', type: 'int64', shape: TARGET_AXES });
  const isToken = graph.input({
    name: 'encoder_attention_mask',
    type: 'int64',
    shape: SOURCE_AXES,
  });
  const sources = sourceMemories(layers);
  const pasts = sources.map((_, i) => cacheInput(layers, i, 'decoder'));

  const first = graph.lengthOf(pasts[0][1], 2);
  const total = graph.op('Add', [first, graph.lengthOf(ids, 1)]);
  const positions = graph.op('Range', [first, total, graph.integer(1)]);
  const sourceMask = layers.paddingMask(isToken);
  const causalMask = (): Value => {
    const keys = graph.op('Range', [graph.integer(0), total, graph.integer(1)]);
    const column = graph.op('Unsqueeze', [positions, graph.integers(1)]);
    return layers.mask(graph.op('LessOrEqual', [keys, column]));
  };
  const ownMask = isRecurrent(options) ? undefined : causalMask();

  const embeddings = embed(layers, ids, positions);
  const states = layers.stack('decoder', embeddings, positions, (x, layer, i) => {
    const { output, present } = ownMask
      ? attendToPast(layers, `${layer}_self`, x, pasts[i], ownMask)
      : recur(layers, `${layer}_rnn`, x, pasts[i]);
    cacheOutput(layers, `present.${i}.decoder`, 'total_decoder_sequence_length', present);
    cacheOutput(layers, `present.${i}.encoder`, SOURCE_AXES[1], sources[i]);
    const attended = layers.attend(`${layer}_context`, output, sourceMask, () => sources[i]);
    return layers.feedForward('decoder', `${layer}_ffn`, attended);
  });
  const logits = layers.addBias(weights.multiplyByTable(states, outputName(options)), OUTPUT_BIAS);
  graph.output(
    { name: 'logits', type: 'float', shape: [...TARGET_AXES, ending.words] },
    forceEnd(layers, { logits, ids, positions, isToken }, ending),
  );
}
