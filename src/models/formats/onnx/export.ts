// A folder that transformers.js runs, in Node and in a browser.
import { withCommas } from '../../../common/numbers.js';
import { readVocabulary } from '../../../data/vocabulary-files.js';
import { totalBytes } from '../../../io/bytes.js';
import { type Files, requireOptions, type WholeModel } from '../format.js';
import { formatJson } from '../huggingface/json-file.js';
import { FILES } from '../huggingface/names.js';
import { stackSizes } from '../huggingface/settings.js';
import { buildDecoder } from './decoder.js';
import { buildEncoder } from './encoder.js';
import { Graph } from './graph.js';
import { Layers } from './layers.js';
import { makeTokenizer } from './tokenizer.js';
import { FloatWeights, QuantizedWeights } from './weights.js';

/** Protocol Buffers reads no longer message. */
const MOST_BYTES = 2 ** 31 - 1;

/** By the ends of their files' names. transformers.js takes the first in Node, and the second in a browser. */
const PRECISIONS = { '': FloatWeights, _quantized: QuantizedWeights };

function graphFiles(model: WholeModel, parts: Record<string, (layers: Layers) => void>): Files {
  const files: Files = new Map();
  for (const [suffix, Weights] of Object.entries(PRECISIONS)) {
    for (const [name, build] of Object.entries(parts)) {
      const graph = new Graph();
      build(new Layers(model.architecture, graph, new Weights(graph, model.tensors)));
      const contents = graph.toModel(name);
      if (totalBytes(contents) > MOST_BYTES) {
        throw new Error(
          `The format onnx cannot express ${model.path}: ${name}.onnx would have ` +
            `${withCommas(totalBytes(contents))} bytes, and such a file holds at most 2 GB. ` +
            'Its size follows from "dim-vocabs", "dim-emb", "transformer-dim-ffn" and the depths',
        );
      }
      files.set(`onnx/${name}${suffix}.onnx`, contents);
    }
  }
  return files;
}

export async function exportOnnx(model: WholeModel): Promise<Files> {
  requireOptions('onnx', model, { type: ['transformer'], 'right-left': [false] });
  const { architecture, vocabularies, search } = model;
  const tokenizer = makeTokenizer(vocabularies);
  const { end, unknown, special } = (await readVocabulary(vocabularies[1])).cutTo(Infinity);
  const words = vocabularies[1].tokens.length;

  // </s> also pads and starts: padding is masked, and the graph has the decoder's first input.
  const ids = { eos_token_id: end, pad_token_id: end, decoder_start_token_id: end };
  // What transformers.js reads. The graphs may hold more than transformers' MarianMT can.
  const config = {
    model_type: 'marian',
    is_encoder_decoder: true,
    vocab_size: words,
    ...stackSizes(architecture),
    ...ids,
  };
  const generation = {
    ...ids,
    bad_words_ids: [unknown, ...special].map((id) => [id]),
    // Out of reach, since the graph ends a translation at max-length-factor. The default is 20.
    max_length: 2 ** 20,
  };
  const ending = { end, words, maxLengthFactor: search['max-length-factor'] };
  return new Map([
    [FILES.config, formatJson(config)],
    [FILES.generation, formatJson(generation)],
    [FILES.tokenizer, formatJson(tokenizer.config)],
    ['tokenizer.json', `${JSON.stringify(tokenizer.description)}\n`],
    ...graphFiles(model, {
      encoder_model: (layers) => buildEncoder(layers, tokenizer.sourceIds),
      decoder_model_merged: (layers) => buildDecoder(layers, ending),
    }),
  ]);
}
