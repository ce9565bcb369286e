import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { chooseHeldOut } from '#dist/data/hold-out.js';
import { corpusFiles } from '#dist/data/rows.js';
import { wordVocabulary } from '#dist/data/vocabulary.js';
import { examplesOf, ON_DISK, openCorpus, sidesOf } from '../support/corpora.js';
import { scratch, textOf } from '../support/files.js';

const words = (prefix, count) => range(count).map((i) => `${prefix}${i}`);
const WORDS = ['</s>', '<unk>', ...words('own', 60), ...words('general', 500)];
const VOCABULARY = wordVocabulary(new Map(WORDS.map((word, id) => [word, id])));

/** Each sentence is one word that names it. The general corpus is TSV. */
function openMixed({ general = 500, share = 0.4, heldOut, ...given } = {}, opening = {}) {
  const folder = scratch({
    source: textOf(words('own', 60)),
    target: textOf(words('own', 60)),
    general: textOf(words('general', general).map((word) => `${word}\t${word}`)),
  });
  const files = { ...corpusFiles('', [folder.at('general')], 2, { tsv: true }), heldOut };
  const options = { 'mini-batch': 4, 'maxi-batch': 4, 'general-share': share, ...given };
  return openCorpus(folder, options, { general: files, ...opening }, VOCABULARY);
}

const sentencesOf = (batches, prefix = '') =>
  sidesOf(batches)
    .flat()
    .map(([[id]]) => WORDS[id])
    .filter((word) => word.startsWith(prefix));

test.for([{}, { shuffle: 'none' }])(
  'an epoch has each own pair once, and a new sample at its share: %o',
  async (given) => {
    const { epoch, corpus, log } = await openMixed(given);
    const samples = [];
    for (const number of [1, 2, 3]) {
      const batches = await epoch({ epoch: number });
      expect(sentencesOf(batches, 'own').toSorted()).toEqual(words('own', 60).toSorted());
      expect(sentencesOf(batches, 'general')).toHaveLength(40);
      // The share holds within the epoch too.
      expect(sentencesOf(batches.slice(0, 4), 'general')).toHaveLength(6);
      samples.push(...sentencesOf(batches, 'general'));
    }
    expect(new Set(samples).size).toBe(120);
    expect(samples.some((word) => Number(word.slice('general'.length)) > 400)).toBe(true);
    expect(corpus.size).toBe(100);
    expect(log.join('\n')).toMatch(
      /60 pairs of train-sets with 40 of general-sets, which is 40.0%/,
    );
  },
);

test('a small general corpus is repeated evenly, each time under another line number', async () => {
  const { epoch, log } = await openMixed({ general: 8 });
  const batches = await epoch();
  expect(sentencesOf(batches, 'general').toSorted()).toEqual(
    words('general', 8).flatMap((word) => Array(5).fill(word)),
  );
  const lines = examplesOf(batches).flatMap((examples) => examples.map(({ line }) => line));
  expect(new Set(lines).size).toBe(100);
  expect(log.join('\n')).toContain('each comes about 5.0 times an epoch');
});

test.for([
  [{ general: 70 }, {}],
  [{ general: 70, share: 0.07 }, ON_DISK],
  [{ share: 0.7, shuffle: 'batches', 'maxi-batch': 9 }, ON_DISK],
])('a resume after any batch gives the same rest: %o %o', async ([given, opening]) => {
  const undisturbed = await openMixed(given);
  await undisturbed.epoch({ epoch: 1 });
  const all = await undisturbed.epoch({ epoch: 2 });
  const resumed = await openMixed(given, { ...opening, position: all[0].position() });
  for (const [i, batch] of all.entries()) {
    const rest = await resumed.epoch({ epoch: 2, position: batch.position() });
    expect(examplesOf(rest)).toEqual(examplesOf(all.slice(i + 1)));
  }
});

test('with another batch size the rest has the same pairs, and with another share it starts afresh', async () => {
  const all = await (await openMixed()).epoch();
  const position = all[5].position();
  const rest = await (await openMixed({ 'mini-batch': 7 })).epoch({ position });
  expect(sentencesOf(rest).toSorted()).toEqual(sentencesOf(all.slice(6)).toSorted());
  const other = await openMixed({ share: 0.5 });
  expect(sentencesOf(await other.epoch({ position }))).toHaveLength(120);
  expect(other.log.join('\n')).toContain('starts afresh');
});

test('no held-out source comes in with the general data', async () => {
  const { epoch } = await openMixed({ general: 3, heldOut: new Set(['general1']) });
  expect(new Set(sentencesOf(await epoch(), 'general'))).toEqual(new Set(['general0', 'general2']));
});

test('held-out pairs are at most a tenth of the different sources, whatever their order', async () => {
  const choose = async (sources, most) => {
    const { at } = scratch({ all: textOf(sources.map((source) => `${source}\tof ${source}`)) });
    const pairs = await chooseHeldOut(corpusFiles('', [at('all')], 2, { tsv: true }), most);
    for (const { texts } of pairs) expect(texts[1]).toBe(`of ${texts[0]}`);
    return pairs.map(({ texts }) => texts[0].toLowerCase());
  };
  const many = words('sentence ', 20_000);
  const chosen = await choose(many, 5);
  expect(new Set(chosen).size).toBe(5);
  expect(await choose(many.toReversed(), 5)).toEqual(chosen);
  expect((await choose(many, 5000)).slice(0, 5)).toEqual(chosen);
  expect(await choose([...words('a', 35), ...words('A', 35), ''], 500)).toHaveLength(3);
});
