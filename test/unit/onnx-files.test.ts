import { expect, test } from 'vitest';
import { sizeOf } from '#dist/common/numbers.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { exportOnnx } from '#dist/models/formats/onnx/export.js';
import { architectureOptions } from '#dist/models/transformer/options.js';
import { transformerParameters } from '#dist/models/transformer/parameters.js';

/** A model of zeros, which take no memory until they are read. */
function modelOf(options, words = 4000) {
  const architecture = {
    ...defaultsOf(architectureOptions),
    'dim-emb': 256,
    'transformer-dim-ffn': 8,
    'dim-vocabs': [words, words],
    ...options,
  };
  const tensors = new Map(
    transformerParameters(architecture).map(({ name, shape }) => [
      name,
      { shape, data: new Float32Array(sizeOf(shape)) },
    ]),
  );
  const tokens = Array.from({ length: words }, (_, id) => ['</s>', '<unk>'][id] ?? `w${id}`);
  const vocabulary = { path: 'vocab.yml', tokens };
  const search = { 'max-length-factor': 3 };
  return {
    path: 'model.npz',
    architecture,
    tensors,
    vocabularies: [vocabulary, vocabulary],
    search,
  };
}

test.for([
  ['', 4],
  ['_quantized', 1],
])('decoder_model_merged%s.onnx holds a tied table once', async ([suffix, bytesOfWeight]) => {
  const sizeWith = async (isTied) => {
    const files = await exportOnnx(modelOf({ 'tied-embeddings': isTied }));
    return Buffer.concat(files.get(`onnx/decoder_model_merged${suffix}.onnx`)).length;
  };
  const saved = (await sizeWith(false)) - (await sizeWith(true));
  expect(saved / (4000 * 256 * bytesOfWeight)).toBeCloseTo(1, 1);
});

test('a right-to-left model is refused', async () => {
  await expect(exportOnnx(modelOf({ 'right-left': true }))).rejects.toThrow(
    'The format onnx cannot express model.npz: its option "right-left" is true, not false',
  );
});

test('a model whose file would pass 2 GB is refused', async () => {
  const model = modelOf({ 'tied-embeddings-all': true, 'dim-emb': 4096 }, 120_000);
  await expect(exportOnnx(model)).rejects.toThrow(
    /model.npz: encoder_model.onnx would have 2,2\d\d,\d+,\d+ bytes, .* 2 GB.*"dim-emb"/,
  );
});

test('raw text on one side only is refused', async () => {
  const model = modelOf({});
  model.vocabularies[1] = { path: 'vocab.spm', tokens: [], segmenter: new Uint8Array() };
  await expect(exportOnnx(model)).rejects.toThrow(/"vocabs": of vocab.yml and vocab.spm, only one/);
});
