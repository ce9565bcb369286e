import * as tf from '@tensorflow/tfjs-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { int8Units } from '#dist/backends/native/prepared/units.js';
import { range } from '#dist/common/numbers.js';
import { packSentences, sliceOf } from '#dist/data/batch.js';
import { Translator } from '#dist/index.js';
import { Layout } from '#dist/models/layout.js';
import { transformerParameters } from '#dist/models/transformer/parameters.js';
import { prepareWeights } from '#dist/models/transformer/prepared/weights.js';
import { createModel } from '#dist/translation/ensemble.js';
import { ARCHITECTURES } from '../support/architectures.js';
import { instructionSets, randomFloats } from '../support/backends.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { expectClose, largestDifference } from '../support/compare.js';
import { linesOf, marianCase } from '../support/files.js';
import { randomExamples, smallModel } from '../support/text.js';

const examples = randomExamples(4, 1);

/** With no unit, the model runs in tfjs ops. */
async function modelOf(variant, unit, members = 1) {
  await tf.setBackend(instructionSets[0]);
  const options = { ...smallModel(variant), searchesRawHistory: variant.searchesRawHistory };
  const layout = new Layout(transformerParameters(options));
  const trained = range(members).map((member) => {
    const noise = randomFloats(layout.size, 3 + member);
    const flat = layout.initialWeights(1).map((value, i) => value + 0.1 * noise[i]);
    const weights = Object.fromEntries(
      layout.slots.map(({ name, shape, begin, end }) => [
        name,
        { shape, data: flat.slice(begin, end) },
      ]),
    );
    return { options, weights: unit ? prepareWeights(options, weights, unit) : weights };
  });
  return createModel(trained);
}

function search(model, batch, more = {}) {
  const options = { 'beam-size': 3, 'max-length-factor': 3, 'word-penalty': 0, normalize: 0 };
  return model.answer({
    kind: 'search',
    source: packSentences(batch.map(({ sides }) => sides[0])),
    settings: { options, end: 0, banned: [1], weights: [1], ...more },
  });
}

function expectSameSearch(actual, expected) {
  const all = (beams, field) => beams.flat().flatMap((hypothesis) => hypothesis[field]);
  expect(all(actual, 'words')).toEqual(all(expected, 'words'));
  expectClose(all(actual, 'wordScores'), all(expected, 'wordScores'), 1e-5);
}

const costsOf = (model) =>
  model.answer({ kind: 'score', slice: sliceOf(examples) }).flatMap(({ costs }) => costs);

const RAW_HISTORY = { 'transformer-preprocess': 'n', searchesRawHistory: true };

describe.for([...ARCHITECTURES, RAW_HISTORY])('a prepared model of %j', (variant) => {
  test('searches and scores in float32 as the model in tfjs ops does', async () => {
    const [prepared, plain] = [await modelOf(variant, 'float32'), await modelOf(variant)];
    expectSameSearch(search(prepared, examples), search(plain, examples));
    expectClose(costsOf(prepared), costsOf(plain), 1e-5);
  });

  test('gives a line the same bits in 8 bits, alone or in a batch', async () => {
    const model = await modelOf(variant, int8Units().at(-1));
    expect(examples.flatMap((each) => search(model, [each]))).toEqual(search(model, examples));
  });
});

test.for([{}, { 'output-omit-bias': true }])(
  'an ensemble with a shortlist searches as it does in tfjs ops, and keeps no memory: %j',
  async (variant) => {
    const more = { weights: [0.7, 0.3], shortlist: Int32Array.of(0, 1, 3, 4, 9, 11, 18) };
    const expected = search(await modelOf(variant, undefined, 2), examples, more);
    const prepared = await modelOf(variant, 'float32', 2);
    const held = () => [tf.backend().numDataIds(), tf.backend().arena.used];
    const before = held();
    expectSameSearch(search(prepared, examples, more), expected);
    expect(held()).toEqual(before);
  },
);

describe('gemm-type', () => {
  const MODEL = '-m start.npz -v vocab.yml vocab.yml --cpu-threads 1';

  test("int8 keeps nearly all of Marian's translations, in the command and in a Translator", async () => {
    const folder = marianCase('postnorm-adam');
    const { stdout, log } = await graphgroup(
      folder,
      `translate ${MODEL} -i test.en -b 1 -g packed8`,
    );
    expect(log).toContain(`Matrix products: int8 (${int8Units().at(-1)})`);
    const expected = linesOf(folder.read('greedy.expected'));
    const same = linesOf(stdout).filter((line, i) => line === expected[i]);
    expect(same.length).toBeGreaterThan(0.8 * expected.length);

    const translator = await Translator.load({
      models: [folder.at('start.npz')],
      vocabs: [folder.at('vocab.yml'), folder.at('vocab.yml')],
      'cpu-threads': 2,
      'beam-size': 1,
      'gemm-type': 'int8',
    });
    onTestFinished(() => translator.close());
    const found = await translator.translate(linesOf(folder.read('test.en')));
    expect(found).toEqual(linesOf(stdout));
  });

  test("int8 scores close to Marian's float32, but not the same", async () => {
    const folder = marianCase('postnorm-adam');
    const { stdout } = await graphgroup(
      folder,
      `score ${MODEL} -t test.en test.de --gemm-type int8`,
    );
    const [actual, expected] = [stdout, folder.read('score.expected')].map((text) =>
      linesOf(text).map(parseFloat),
    );
    expectClose(actual, expected, 0.01);
    expect(largestDifference(actual, expected)).toBeGreaterThan(1e-3);
  });

  test('says that it has no effect on another backend, and refuses 16 bits', async () => {
    const folder = marianCase('postnorm-adam');
    const { log } = await graphgroup(folder, `translate ${MODEL} -g int8 --backend cpu`, {
      input: '',
    });
    expect(log).toContain('No effect from gemm-type: the cpu backend has no 8-bit products');
    await expectRefusal(folder, `translate ${MODEL} -g packed16`, /gemm-type.*float32, int8/);
  });
});
