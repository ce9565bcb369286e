// What a model file settles wherever it is loaded: its architecture and its vocabularies.
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { defaultsOf } from '#dist/config/resolve.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { Trainer } from '#dist/index.js';
import { readNpz, writeNpz } from '#dist/io/npz.js';
import { averageModels } from '#dist/export/average.js';
import { fitVocabularies, trainedVocabularies } from '#dist/models/fit-vocabularies.js';
import { Layout } from '#dist/models/layout.js';
import { readModelFile, writeModelFile } from '#dist/models/formats/npz.js';
import { storedArchitecture } from '#dist/models/model-file.js';
import { transformerParameters } from '#dist/models/transformer/parameters.js';
import { stateOf } from '#dist/training/checkpoint/write.js';
import { trainingOptions } from '#dist/training/options/all.js';
import { expectRefusal } from '../support/cli.js';
import { marianCase, scratch } from '../support/files.js';
import { recordingLogger } from '../support/groups.js';

const DEFAULTS = defaultsOf(trainingOptions);
const WORDS = ['</s>', '<unk>', 'a', 'b', 'c', 'd'];
const yamlOf = (words) => words.map((word, id) => `"${word}": ${id}\n`).join('');

/** One update on a case's corpus. Returns the log. */
async function train(folder, options) {
  const { lines, logger } = recordingLogger();
  const usual = {
    model: folder.at('new.npz'),
    'train-sets': ['train.en', 'train.de'].map(folder.at),
    'mini-batch': 4,
    'cpu-threads': 1,
    after: '1u',
  };
  await new Trainer({ ...usual, ...options }, { logger }).train();
  return lines.join('\n');
}

/** Fits vocabularies to a model file, as translating does. */
async function fit(folder, model, vocabs, given = {}) {
  const file = await readModelFile(folder.at(model));
  const stored = storedArchitecture(file, {});
  const options = { ...DEFAULTS, ...stored, ...given, vocabs: vocabs.map(folder.at) };
  return fitVocabularies(options, given['dim-vocabs'] ?? [], trainedVocabularies(file, stored, 2));
}

/** Saves an untrained model of these vocabularies. */
async function save(folder, model, vocabs, given = {}) {
  const small = { 'dim-emb': 8, 'transformer-dim-ffn': 8, vocabs: vocabs.map(folder.at) };
  const options = { ...DEFAULTS, ...small, ...given };
  const { vocabularies, rows } = await fitVocabularies(options, options['dim-vocabs']);
  options['dim-vocabs'] = rows;
  const layout = new Layout(transformerParameters(options));
  const fingerprints = vocabularies.map((vocabulary) => vocabulary.fingerprint());
  const tensors = layout.toArrays(layout.initialWeights(1));
  await writeModelFile(folder.at(model), tensors, options, fingerprints);
}

async function storedYaml(path) {
  const { data } = (await readNpz(path, 'model')).get('special:model.yml');
  return parse(Buffer.from(data.subarray(0, -1)).toString());
}

describe('a pretrained model', () => {
  test('gives its architecture and vocabularies, also when the tuning is resumed', async () => {
    const folder = marianCase('postnorm-adam');
    folder.write('end.npz.decoder.yml', 'relative-paths: true\nvocabs: [vocab.yml, vocab.yml]');
    const options = { config: [], 'pretrained-model': folder.at('end.npz') };
    expect(await train(folder, options)).toMatch(/Took (\d+) of \1 tensors/);
    const [ours, marians] = await Promise.all(
      ['new.npz', 'end.npz'].map((name) => storedYaml(folder.at(name))),
    );
    // Converters look up keys that graphgroup does not read, and Marian must know every key.
    expect(marians).toMatchObject({ ...ours, version: expect.anything() });
    expect(Object.keys(ours)).toEqual(
      expect.arrayContaining(['ulr-dim-emb', 'transformer-train-position-embeddings']),
    );

    rmSync(folder.at('end.npz.decoder.yml'));
    const log = await train(folder, { ...options, after: '2u' });
    expect(log).toMatch(/No effect from pretrained-model: training resumes/);
  });

  test('yields to options, and the log says what that changes', async () => {
    const folder = marianCase('postnorm-adam');
    const log = await train(folder, {
      'pretrained-model': folder.at('end.npz'),
      vocabs: ['vocab.yml', 'vocab.yml'].map(folder.at),
      'enc-depth': 3,
      'dec-depth': 1,
      'transformer-heads': 2,
    });
    expect(log).toMatch(/^Option "enc-depth" is 3, but .*end.npz has 2$/m);
    expect(log).toMatch(/"transformer-heads" is 2, but .* has 4, so its weights will not compute/);
    expect(log).toMatch(/start afresh: encoder_l3_\*$/m);
    expect(log).toMatch(/left unused: decoder_l2_\*$/m);
  });

  test("that is a language model starts a translation model's decoder", async () => {
    const folder = marianCase('postnorm-adam');
    folder.write('target.yml', yamlOf(WORDS));
    await save(folder, 'lm.npz', ['target.yml'], { type: 'lm-transformer' });
    const log = await train(folder, {
      'pretrained-model': folder.at('lm.npz'),
      vocabs: ['source.yml', 'target.yml'].map(folder.at),
    });
    expect(log).toMatch(/start afresh: decoder_l1_context_Wk, .*encoder_Wemb, encoder_l1_\*$/m);
    expect(await storedYaml(folder.at('new.npz'))).toMatchObject({
      type: 'transformer',
      'dim-emb': 8,
    });
  });

  test('is never given a new vocabulary', async () => {
    const folder = marianCase('postnorm-adam');
    await expect(train(folder, { 'pretrained-model': folder.at('end.npz') })).rejects.toThrow(
      /train.en.yml does not exist, and a new one would not fit .*end.npz.*"vocabs"/,
    );
    expect(existsSync(folder.at('train.en.yml'))).toBe(false);
  });
});

describe("a model's vocabularies", () => {
  const FILES = {
    'v.yml': yamlOf(WORDS),
    'other.yml': yamlOf(['</s>', '<unk>', 'b', 'a', 'c', 'd']),
    'v.json': JSON.stringify(Object.fromEntries(WORDS.map((w, id) => [w, id]).toReversed())),
    'v.txt': WORDS.join('\r\n'),
    'longer.yml': yamlOf([...WORDS.slice(0, 4), 'x', 'y', 'z']),
  };

  test.for(['v.yml', 'v.json', 'v.txt'])('have one fingerprint, as %s too', async (name) => {
    const file = await readVocabulary(scratch(FILES).at(name));
    const hash = createHash('sha256').update('["</s>","<unk>","a","b","c","d"]').digest('hex');
    expect(file.cutTo(6).fingerprint()).toBe(hash.slice(0, 16));
  });

  test('may differ in the entries that dim-vocabs cut off', async () => {
    const folder = scratch(FILES);
    await save(folder, 'm.npz', ['v.yml', 'v.yml'], { 'dim-vocabs': [4, 9] });
    const fitted = await fit(folder, 'm.npz', ['longer.yml', 'v.txt']);
    expect(fitted).toMatchObject({ rows: [4, 9], warnings: [] });
  });

  test('cannot be swapped or replaced, unless the option says that is meant', async () => {
    const folder = scratch(FILES);
    await save(folder, 'm.npz', ['v.yml', 'other.yml']);
    await expect(fit(folder, 'm.npz', ['other.yml', 'v.yml'])).rejects.toThrow(/are swapped/);
    await expect(fit(folder, 'm.npz', ['v.yml', 'v.txt'])).rejects.toThrow(
      /v.txt is not the one that the model .*m.npz was trained with.*--ignore-model-vocabs/,
    );
    const meant = await fit(folder, 'm.npz', ['v.yml', 'v.txt'], { 'ignore-model-vocabs': true });
    expect(meant.warnings).toEqual([expect.stringContaining('v.txt is not the one')]);
  });

  test('are checked for each model of an ensemble', async () => {
    const folder = scratch(FILES);
    await save(folder, 'a.npz', ['v.yml', 'v.yml']);
    await save(folder, 'b.npz', ['v.yml', 'other.yml']);
    const command = 'translate -m a.npz b.npz -v v.yml v.yml --cpu-threads 1';
    await expectRefusal(folder, command, /v.yml is not the one that the model b.npz/);
  });

  test('are checked on resuming and on tuning, and a change that is meant holds once', async () => {
    const folder = marianCase('postnorm-adam');
    for (const [name, text] of Object.entries(FILES)) folder.write(name, text);
    await save(folder, 'm.npz', ['v.yml', 'v.yml']);
    const vocabs = ['v.yml', 'other.yml'].map(folder.at);
    const model = folder.at('m.npz');
    for (const start of [{ model }, { 'pretrained-model': model }])
      await expect(train(folder, { ...start, vocabs })).rejects.toThrow(/other.yml is not the one/);
    await train(folder, { model, vocabs, 'ignore-model-vocabs': true });
    expect((await fit(folder, 'm.npz', ['v.yml', 'other.yml'])).warnings).toEqual([]);
    expect(folder.read('m.npz.yml')).not.toContain('ignore-model-vocabs');
  });

  test('and its architecture must be those of the models that it is averaged with', async () => {
    const folder = scratch(FILES);
    await save(folder, 'a.npz', ['v.yml', 'v.yml']);
    await save(folder, 'words.npz', ['v.yml', 'other.yml']);
    await save(folder, 'heads.npz', ['v.yml', 'v.yml'], { 'transformer-heads': 2 });
    const average = (other, more) =>
      averageModels({
        model: ['a.npz', other].map(folder.at),
        output: folder.at('o.npz'),
        ...more,
      });
    await expect(average('heads.npz')).rejects.toThrow(/"transformer-heads" is "8" in .*a.npz/);
    await expect(average('words.npz')).rejects.toThrow(/words.npz was trained with other vocab/);
    await average('words.npz', { 'ignore-model-vocabs': true });
    await expect(fit(folder, 'o.npz', ['v.yml', 'other.yml'])).rejects.toThrow(/not the one/);
  });
});

describe('a model from Marian', () => {
  test.for([
    [80, 'cut'],
    [40, 'padded'],
  ])('of 65 words takes a vocabulary of %i, which is %s', async ([size, done]) => {
    const folder = marianCase('postnorm-adam');
    const words = Array.from({ length: size }, (_, id) => WORDS[id] ?? `w${id}`);
    folder.write('v.yml', yamlOf(words));
    const { rows, vocabularies, warnings } = await fit(folder, 'end.npz', ['v.yml', 'v.yml']);
    expect(rows).toEqual([65, 65]);
    expect(vocabularies[0].encode('w39 w70')).toEqual([39, 1, 0]);
    expect(warnings).toEqual([expect.stringMatching(`v.yml has ${size} entries.* It is ${done}`)]);
  });

  test('refuses swapped vocabularies, and a .spm of another size', async () => {
    const folder = marianCase('prenorm-sgd');
    await expect(fit(folder, 'end.npz', ['vocab.de.yml', 'vocab.en.yml'])).rejects.toThrow(
      /swapped/,
    );
    copyFileSync(marianCase('sentencepiece').at('vocab.spm'), folder.at('v.spm'));
    await expect(fit(folder, 'end.npz', ['v.spm', 'v.spm'])).rejects.toThrow(
      /v.spm has 80 entries, .* A SentencePiece vocabulary cannot be cut or padded/,
    );
  });

  test('may hold its output matrix the older way round, and so may its optimizer file', async () => {
    const folder = marianCase('prenorm-sgd');
    const usual = await readModelFile(folder.at('end.npz'));
    const { shape, data } = usual.tensors.get('decoder_ff_logit_out_Wt');
    const [words, width] = shape;
    const turned = data.map((_, i) => data[(i % words) * width + Math.floor(i / words)]);
    const older = new Map(usual.tensors);
    older.delete('decoder_ff_logit_out_Wt');
    older.set('decoder_ff_logit_out_W', { shape: [width, words], data: turned });
    await writeNpz(folder.at('old.npz'), new Map([...older, ...usual.specials]));

    const layoutOf = (tensors) =>
      new Layout([...tensors].map(([name, t]) => ({ name, shape: t.shape })));
    const flat = (tensors) => ({ data: layoutOf(tensors).fromArrays(tensors, '') });
    const optimizer = new Map(['master_parameters', 'adam_mt'].map((name) => [name, flat(older)]));
    const model = await readModelFile(folder.at('old.npz'));
    const state = stateOf({ model, optimizer }, layoutOf(usual.tensors), expect.unreachable);
    for (const values of [state.weights, state.smoothed, state.optimizer.get('adam_mt').data])
      expect(values).toEqual(flat(usual.tensors).data);

    const output = folder.at('mean.npz');
    await averageModels({ model: ['old.npz', 'end.npz'].map(folder.at), output });
    expect((await readModelFile(output)).tensors).toEqual(usual.tensors);
  });
});
