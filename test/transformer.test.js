import * as tf from '@tensorflow/tfjs-core';
import { expect, test } from 'vitest';
import { sum } from '#dist/common/numbers.js';
import { packSentences, sliceOf } from '#dist/data/batch.js';
import { Layout } from '#dist/models/layout.js';
import { viewTensors } from '#dist/models/tensors.js';
import { transformerParameters } from '#dist/models/transformer/parameters.js';
import { createModel } from '#dist/translation/text-model.js';
import { fallbacks, instructionSets, onBackend, randomFloats } from './support/backends.js';
import { expectClose } from './support/compare.js';
import { randomExamples, smallModel } from './support/text.js';

const [native] = instructionSets;

/** With noise on all weights, so that no bias is zero and no scale is one. */
function build(options) {
  const layout = new Layout(transformerParameters(options));
  const noise = randomFloats(layout.size, 3);
  const flat = layout.initialWeights(1).map((value, i) => value + 0.1 * noise[i]);
  const weights = viewTensors(layout, flat);
  return { weights, model: createModel(options, weights) };
}

/** It fails if any tensor has no gradient. */
function lossAndGradients(options, slice) {
  const { weights, model } = build(options);
  const { value, grads } = tf.valueAndGrads(() => model.loss(slice, 5).sum)(Object.values(weights));
  const named = Object.keys(weights).map((name, i) => [name, grads[i].dataSync()]);
  return { loss: value.dataSync(), ...Object.fromEntries(named) };
}

const VARIANTS = [
  {},
  { 'transformer-dropout': 0.2, 'label-smoothing': 0.1 },
  { 'transformer-ffn-activation': 'relu', 'tied-embeddings': true },
  { 'transformer-ffn-activation': 'gelu', 'tied-embeddings-src': true },
  { 'tied-embeddings-all': true },
  {
    'transformer-preprocess': 'n',
    'transformer-postprocess': 'da',
    'transformer-postprocess-top': 'n',
  },
  { 'transformer-preprocess': 'dr', 'transformer-postprocess': 'nad', 'transformer-dropout': 0.1 },
  {
    'transformer-postprocess-emb': 'nd',
    'transformer-postprocess-top': 'ar',
    'transformer-postprocess': '',
  },
];

test.for(VARIANTS)('the fused model has the gradients of the plain one: %j', async (variant) => {
  const run = () => lossAndGradients(smallModel(variant), sliceOf(randomExamples(3, 1)));
  const [actual, expected] = [await onBackend(native, run), await onBackend('cpu', run)];
  for (const name of Object.keys(expected)) expectClose(actual[name], expected[name], 1e-4, name);
  expect(fallbacks[native]).toEqual([]);
});

test.for(VARIANTS)(
  'search gives each hypothesis the score that scoring does: %j',
  async (variant) => {
    const options = smallModel({ ...variant, 'beam-size': 3, 'max-length-factor': 1.5 });
    const sources = randomExamples(4, 2).map(({ sides }) => sides[0]);
    await onBackend(native, () => {
      const { model } = build(options);
      const settings = { options, end: 0, banned: [1] };
      const search = (some) =>
        model.answer({ kind: 'search', source: packSentences(some), settings });
      for (const [i, beam] of search(sources).entries()) {
        expect(beam).toHaveLength(3);
        expect(beam.map(({ words }) => words)).toEqual(
          search([sources[i]])[0].map(({ words }) => words),
        );
        for (const { words, logProbability } of beam) {
          expect(words).not.toContain(1);
          expect(words.length).toBeLessThanOrEqual(Math.ceil(1.5 * sources[i].length));
          const costs = model.answer({
            kind: 'score',
            slice: sliceOf([{ sides: [sources[i], words] }]),
          });
          expect(logProbability).toBeCloseTo(-sum(costs), 3);
        }
      }
    });
    expect(fallbacks[native]).toEqual([]);
  },
);

test.for([
  ['small', Math.sqrt(6 / (1000 + 64)), Math.sqrt(6 / (64 + 256)) / 2],
  ['marian', Math.sqrt(3 / 64), Math.sqrt(6 / (64 + 256))],
])('%s initial weights fill their range', ([init, tableRange, matrixRange]) => {
  const sizes = { 'dim-emb': 64, 'transformer-dim-ffn': 256, 'dim-vocabs': [1000, 1000] };
  const layout = new Layout(transformerParameters(smallModel({ ...sizes, 'weight-init': init })));
  const tensors = layout.toArrays(layout.initialWeights(1));
  const extent = (name) => tensors.get(name).data.reduce((most, x) => Math.max(most, -x), 0);
  expect(extent('encoder_Wemb')).toBeCloseTo(tableRange, 4);
  expect(extent('decoder_ff_logit_out_Wt')).toBeCloseTo(tableRange, 4);
  expect(extent('decoder_l1_ffn_W1')).toBeCloseTo(matrixRange, 4);
});
