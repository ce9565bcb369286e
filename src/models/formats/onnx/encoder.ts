// encoder_model.onnx, with the names of inputs and outputs that transformers.js expects.
import { embeddingName } from '../../transformer/names.js';
import type { Layers } from './layers.js';

/** The axes of a batch of source sentences. */
export const SOURCE_AXES = ['batch_size', 'encoder_sequence_length'];

/** `sourceIds` has the model's id for each of the tokenizer's, if they differ. */
export function buildEncoder(layers: Layers, sourceIds?: number[]): void {
  const { graph, options, weights } = layers;
  const given = graph.input({ name: 'input_ids', type: 'int64', shape: SOURCE_AXES });
  const isToken = graph.input({ name: 'attention_mask', type: 'int64', shape: SOURCE_AXES });

  const table =
    sourceIds &&
    graph.constant('source_ids', [sourceIds.length], BigInt64Array.from(sourceIds, BigInt));
  const ids = table ? graph.op('Gather', [table, given]) : given;
  const embeddings = weights.lookUp(ids, embeddingName(options, 'encoder'));
  const positions = graph.op('Range', [graph.integer(0), graph.lengthOf(ids, 1), graph.integer(1)]);
  const mask = layers.paddingMask(isToken);
  const states = layers.stack('encoder', embeddings, positions, (x, layer) => {
    const prefix = `${layer}_self`;
    const attended = layers.attend(prefix, x, mask, (input) => layers.memory(prefix, input));
    return layers.feedForward('encoder', `${layer}_ffn`, attended);
  });
  const shape = [...SOURCE_AXES, options['dim-emb']];
  graph.output({ name: 'last_hidden_state', type: 'float', shape }, states);
}
