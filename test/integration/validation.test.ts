import { chmodSync, existsSync, readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { bleu } from '#dist/validation/bleu.js';
import { chrfMetric, corpusScore } from '#dist/validation/text-metrics.js';
import { tokenizeForBleu } from '#dist/validation/tokenize.js';
import { graphgroup } from '../support/cli.js';
import { expectSameWeights } from '../support/compare.js';
import { linesOf, marianCase } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const valuesOf = (log, metric) =>
  [...log.matchAll(new RegExp(`: ${metric} : (\\S+) :`, 'g'))].map(([, value]) => Number(value));
const VALIDATED = 'train -c small.yml --valid-sets test.en test.de --valid-freq 2u';

test('text metrics measure the translations that are written out', async () => {
  const folder = marianCase('sentencepiece');
  const metrics = 'bleu bleu-detok bleu-segmented chrf ce-mean-words perplexity cross-entropy';
  const flags = `--valid-sets test.en test.de --valid-metrics ${metrics} -b 2 --after 2u`;
  const { log } = await graphgroup(
    folder,
    `train -c config.yml ${flags} --valid-translation-output out/{U}.de --valid-log v.log`,
  );
  const { stdout } = await graphgroup(folder, 'translate -c model.npz.decoder.yml -i test.en');
  expect(folder.read('out/2.de')).toBe(stdout);

  const [ours, theirs] = [linesOf(stdout), linesOf(folder.read('test.de'))];
  const expected = bleu(ours.map(tokenizeForBleu), theirs.map(tokenizeForBleu));
  expect(expected).toBeGreaterThan(1);
  expect(valuesOf(log, 'bleu').at(-1)).toBeCloseTo(expected, 3);
  expect(valuesOf(log, 'bleu-detok')).toEqual(valuesOf(log, 'bleu'));
  expect(valuesOf(log, 'bleu-segmented').at(-1)).toBeGreaterThan(expected);
  expect(valuesOf(log, 'chrf').at(-1)).toBeCloseTo(
    corpusScore(
      chrfMetric,
      ours,
      theirs.map((line) => [line]),
    ),
    3,
  );
  expect(Math.log(valuesOf(log, 'perplexity')[0])).toBeCloseTo(
    valuesOf(log, 'ce-mean-words')[0],
    4,
  );
  expect(linesOf(folder.read('v.log'))).toEqual(
    linesOf(log).filter((line) => line.includes('[valid]')),
  );
});

test('a script decides the best model, and when to stop', async () => {
  const folder = smallRun();
  // Its scores are 3, 5, 4, 2, and it needs the model that Marian saves for it.
  folder.write(
    'score.sh',
    'test -f model.npz.dev.npz || exit 1; echo >> calls; echo 3 5 4 2 | cut -d" " -f$(wc -l < calls)',
  );
  const flags =
    '--after 50u --valid-freq 2u --save-freq 4u --valid-metrics valid-script --keep-best --early-stopping 2';
  const args = [
    'train',
    '-c',
    'small.yml',
    ...flags.split(' '),
    '--valid-script-path',
    'sh score.sh',
  ];
  const { log } = await graphgroup(folder, args);
  expect(log.match(/Up. \d+ : valid-script.*/g)).toEqual([
    'Up. 2 : valid-script : 3 : new best',
    'Up. 4 : valid-script : 5 : new best',
    'Up. 6 : valid-script : 4 : stalled 1 times (last best: 5)',
    'Up. 8 : valid-script : 2 : stalled 2 times (last best: 5)',
  ]);
  await expectSameWeights(
    folder.at('model.npz.best-valid-script.npz'),
    folder.at('model.iter4.npz'),
    0,
  );
  expect(existsSync(folder.at('model.npz.best-valid-script.npz.decoder.yml'))).toBe(true);

  expect((await graphgroup(folder, args)).log).not.toMatch(/Up. 9/);
  expect(
    (await graphgroup(folder, [...args, '--valid-reset-stalled', '--after', '9u'])).log,
  ).toMatch(/Up. 9 : Sen/);
});

test('a script gets its arguments and the translations as text, not as shell code', async () => {
  const folder = smallRun();
  folder.write('my score.sh', '#!/bin/sh\nprintf "%s\\n" "$1" > argument; wc -l < "$2"');
  chmodSync(folder.at('my score.sh'), 0o755);
  const script = [
    '--valid-script-path',
    './my score.sh',
    '--valid-script-args',
    '$(touch x); y',
    '-T',
    'my tmp',
  ];
  const { log } = await graphgroup(folder, [
    ...`${VALIDATED} --valid-metrics translation`.split(' '),
    ...script,
  ]);
  expect(valuesOf(log, 'translation')).toEqual([12, 12, 12]);
  expect(folder.read('argument')).toBe('$(touch x); y\n');
  expect(readdirSync(folder.at('my tmp'))).toEqual([]);
});

test('a script that fails is reported, and does not lose the run', async () => {
  const folder = smallRun();
  const { log } = await graphgroup(
    folder,
    `${VALIDATED} --valid-metrics translation perplexity --valid-script-path absent.sh`,
  );
  expect(log).toMatch(
    /absent.sh: not found[^]*\[warn\] No value for translation: absent.sh ended with status 127/,
  );
  expect(valuesOf(log, 'perplexity')).toHaveLength(3);
  expect(existsSync(folder.at('model.npz'))).toBe(true);
});
