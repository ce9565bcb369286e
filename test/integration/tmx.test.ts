import { expect, test } from 'vitest';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';
import { memoryOf, tmx, unit } from '../support/tmx.js';

const escaped = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

test('a memory makes the vocabulary, updates and scores of its text, also on threads and resumed', async () => {
  const folder = smallRun();
  const [en, de] = ['train.en', 'train.de'].map((name) => linesOf(escaped(folder.read(name))));
  folder.write('memory.tmx', memoryOf(en.map((line, i) => [line, de[i]])));
  // The header of the validation set names the other direction.
  folder.write('valid.tmx', tmx([unit({ de: de[0], en: en[0] })], { source: 'de' }));
  folder.write('one.en', en[0]);
  folder.write('one.de', de[0]);
  const train = 'train -c small.yml --valid-freq 6u';
  const text = await graphgroup(
    folder,
    `${train} -m a.npz -v a.yml a.yml --valid-sets one.en one.de`,
  );
  const ofMemory = `${train} -m b.npz -v b.yml b.yml -t memory.tmx --valid-sets valid.tmx`;
  const first = await graphgroup(folder, `${ofMemory} --after 3u`);
  const second = await graphgroup(folder, `${ofMemory} --data-threads 2`);
  expect(first.log).toContain('Reading memory.tmx as en to de, as its header says');
  expect(folder.read('b.yml')).toBe(folder.read('a.yml'));
  expect(costLines(first.log + second.log)).toEqual(costLines(text.log));
  const validated = ({ log }) => /Up\. 6 : cross-entropy : [\d.]+/.exec(log)[0];
  expect(validated(second)).toBe(validated(text));

  const score = 'score -m a.npz -v a.yml a.yml --cpu-threads 1 -t';
  const scored = await graphgroup(folder, `${score} valid.tmx --languages en de`);
  expect(scored.stdout).toBe((await graphgroup(folder, `${score} one.en one.de`)).stdout);
  await expectRefusal(folder, `${score} valid.tmx memory.tmx`, /takes a TMX file alone/);
  await expectRefusal(folder, `${ofMemory} --data-weighting one.en`, /no alignments or weights/);
});
