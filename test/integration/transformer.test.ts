import * as tf from '@tensorflow/tfjs-core';
import { expect, test } from 'vitest';
import { sum } from '#dist/common/numbers.js';
import { packSentences, sliceOf } from '#dist/data/batch.js';
import { Layout } from '#dist/models/layout.js';
import { viewTensors } from '#dist/models/tensors.js';
import { transformerParameters } from '#dist/models/transformer/parameters.js';
import { ThreadReplica } from '#dist/replicas/thread-replica.js';
import { textModelSource } from '#dist/translation/inference.js';
import { createModel } from '#dist/translation/text-model.js';
import { ARCHITECTURES, SSRU } from '../support/architectures.js';
import { fallbacks, instructionSets, onBackend, randomFloats } from '../support/backends.js';
import { expectClose } from '../support/compare.js';
import { randomExamples, smallModel } from '../support/text.js';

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

const DROPOUTS = [
  'transformer-dropout',
  'transformer-dropout-attention',
  'transformer-dropout-ffn',
  'dropout-src',
  'dropout-trg',
];

// `annotate` adds to each example.
const TRAININGS = [
  ...ARCHITECTURES,
  ...DROPOUTS.map((name) => ({ [name]: 0.3 })),
  { ...SSRU, 'dropout-rnn': 0.3 },
  { 'label-smoothing': 0.1, annotate: ({ sides }) => ({ weights: sides[1].map((id) => id / 9) }) },
  {
    type: 'lm-transformer',
    'dim-vocabs': [19],
    annotate: ({ sides }) => ({ sides: sides.slice(1) }),
  },
  ...['last', '1'].map((layer) => ({
    'transformer-guided-alignment-layer': layer,
    'guided-alignment-weight': 2,
    annotate: () => ({
      links: [
        [0, 0],
        [1, 0],
      ],
    }),
  })),
];

function sliceFor({ annotate }) {
  return sliceOf(randomExamples(3, 1).map((example) => ({ ...example, ...annotate?.(example) })));
}

test.for(TRAININGS)('the fused model has the gradients of the plain one: %j', async (variant) => {
  const run = () => lossAndGradients(smallModel(variant), sliceFor(variant));
  const [actual, expected] = [await onBackend(native, run), await onBackend('cpu', run)];
  for (const name of Object.keys(expected)) expectClose(actual[name], expected[name], 1e-4, name);
  expect(fallbacks[native]).toEqual([]);
});

test.for(TRAININGS)(
  "a replica's flat gradient is the plain one, and leaks nothing: %j",
  async (variant) => {
    const options = smallModel(variant);
    const source = textModelSource(options);
    const job = [5, 6].map((seed) => ({ slice: sliceFor(variant), seed }));
    const gradients = [];
    for (const backend of [native, 'cpu']) {
      await tf.setBackend(backend);
      const replica = await ThreadReplica.create(source);
      replica.weights.set(new Layout(source.parameters).initialWeights(1));
      const before = tf.backend().numDataIds();
      replica.accumulateGradients(job);
      expect(tf.backend().numDataIds()).toBe(before);
      gradients.push(replica.gradients);
    }
    expectClose(gradients[0], gradients[1], 1e-5);
  },
);

test.for(DROPOUTS)('%s changes training, and nothing else', async (name) => {
  const run = (options) => () => {
    const { model } = build(smallModel(options));
    return [
      model.loss(sliceFor({}), 5).sum.arraySync(),
      model.answer({ kind: 'score', slice: sliceFor({}) }),
    ];
  };
  const [dropped, plain] = [
    await onBackend(native, run({ [name]: 0.3 })),
    await onBackend(native, run({})),
  ];
  expect(dropped[0]).not.toBeCloseTo(plain[0], 2);
  expect(dropped[1]).toEqual(plain[1]);
});

test.for(ARCHITECTURES)(
  'search gives each hypothesis the score that scoring does: %j',
  async (variant) => {
    const options = smallModel({ ...variant, 'beam-size': 3, 'max-length-factor': 1.5 });
    const sources = randomExamples(4, 2).map(({ sides }) => sides[0]);
    await onBackend(native, () => {
      const { model } = build(options);
      const settings = { options, end: 0, banned: [1], weights: [1] };
      const search = (some) =>
        model.answer({ kind: 'search', source: packSentences(some), settings });
      const tensors = tf.memory().numTensors;
      for (const [i, beam] of search(sources).entries()) {
        expect(beam).toHaveLength(3);
        expect(beam.map(({ words }) => words)).toEqual(
          search([sources[i]])[0].map(({ words }) => words),
        );
        for (const { words, features } of beam) {
          expect(words).not.toContain(1);
          expect(words.length).toBeLessThanOrEqual(Math.ceil(1.5 * sources[i].length));
          const [{ costs }] = model.answer({
            kind: 'score',
            slice: sliceOf([{ sides: [sources[i], words] }]),
          });
          expect(features[0]).toBeCloseTo(-sum(costs), 3);
        }
      }
      expect(tf.memory().numTensors).toBe(tensors);
    });
    expect(fallbacks[native]).toEqual([]);
  },
);

test.for([{}, { normalize: 0.6 }, { normalize: 1, 'word-penalty': -0.7 }, { 'word-penalty': 0.4 }])(
  'stopping as soon as the best hypothesis is certain does not change it: %j',
  async (ranking) => {
    // With five words the end marker is likely, so hypotheses finish at all lengths.
    const options = smallModel({ 'dim-vocabs': [19, 5], 'beam-size': 6, ...ranking });
    const source = packSentences(randomExamples(60, 4).map(({ sides }) => sides[0]));
    await onBackend(native, () => {
      const { model } = build(options);
      const [early, whole] = [true, false].map((bestOnly) =>
        model.answer({
          kind: 'search',
          source,
          settings: { options, end: 0, banned: [], weights: [1], bestOnly },
        }),
      );
      expect(early.map(([best]) => best)).toEqual(whole.map(([best]) => best));
      if (!ranking.normalize) expect(early.flat().length).toBeLessThan(whole.flat().length);
    });
  },
);

test('depth scaling divides the range of layer n by the root of n', () => {
  const specs = transformerParameters(
    smallModel({ 'transformer-depth-scaling': true, 'enc-depth': 4 }),
  );
  const rangeOf = (wanted) => specs.find(({ name }) => name === wanted).start.range;
  expect(rangeOf('encoder_l1_self_Wq')).toBeCloseTo(Math.sqrt(6 / 16), 9);
  expect(rangeOf('encoder_l4_self_Wq')).toBeCloseTo(Math.sqrt(6 / 16) / 2, 9);
});

test.for([
  ['small', 0.4 * Math.sqrt(3 / 64), Math.sqrt(6 / (64 + 256)) / 2],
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
