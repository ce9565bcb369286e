import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { readModelFile } from '#dist/models/formats/npz.js';
import { attempt, costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const TUNE =
  'train -c small.yml --pretrained-model model.npz -m tuned.npz --keep-best --valid-freq 2u --valid-metrics ce-mean-words';
const VALID = '--valid-sets valid.en valid.de';
const BEST = 'tuned.npz.best-ce-mean-words.npz';

async function pretrained() {
  const folder = smallRun();
  for (const side of ['en', 'de'])
    folder.write(
      `valid.${side}`,
      linesOf(folder.read(`train.${side}`))
        .slice(0, 20)
        .join('\n'),
    );
  const { log } = await graphgroup(
    folder,
    `train -c small.yml ${VALID} --valid-metrics ce-mean-words`,
  );
  return { folder, start: /ce-mean-words : (\S+)/.exec(log)[1] };
}

const tensorsOf = async (folder, name) => (await readModelFile(folder.at(name))).tensors;

test('the start is validated first, and the gain is told after a resume too', async () => {
  const { folder, start } = await pretrained();
  const first = await graphgroup(folder, `${TUNE} ${VALID} --after 2u --valid-async`);
  expect(first.log).toContain(`Up. 0 : ce-mean-words : ${start} : new best`);
  const { log } = await graphgroup(folder, `${TUNE} ${VALID} --after 4u`);
  expect(log).not.toContain('Up. 0 ');
  const best = /Up\. 4 : ce-mean-words : (\S+) : new best/.exec(log)[1];
  expect(log).toContain(`improved ce-mean-words from ${start} at the start to ${best} at best`);
  expect(log).toContain(`The model to use is ${BEST}, the best by`);

  const other = await graphgroup(folder, `${TUNE} ${VALID} --after 5u --valid-max-length 5`);
  expect(other.log).toContain('The start has no score to compare it with');
});

test('training that only does harm stops early, and leaves the starting model as the best', async () => {
  const { folder, start } = await pretrained();
  const { log } = await graphgroup(folder, `${TUNE} ${VALID} --learn-rate 5 --early-stopping 2`);
  expect(log).toMatch(/Up\. 4 : .* stalled 2 times[^]*Stopping early/);
  expect(log).toContain(`has not improved ce-mean-words: the best is still the start, ${start}`);
  expect(log).toContain(`The model to use is ${BEST}. It is the starting model`);
  expect(await tensorsOf(folder, BEST)).toEqual(await tensorsOf(folder, 'model.npz'));
});

test('a run that ends at the first validation leaves no half of a checkpoint', async () => {
  const { folder } = await pretrained();
  folder.write('stop.mjs', "export default () => (process.emit('SIGTERM', 'SIGTERM'), 1);");
  const { log } = await attempt(folder, `${TUNE} --valid-hooks stop.mjs --enc-depth 2`);
  expect(log).toContain('the starting model may be far worse than model.npz');
  expect(log).toContain('Up. 0 : stop : 1 : new best');
  expect(existsSync(folder.at('tuned.npz.progress.yml'))).toBe(false);
  await graphgroup(folder, `${TUNE} ${VALID} --after 1u`);
});

test('held-out sources leave training with their duplicates, and a mixed run resumes exactly', async () => {
  const { folder } = await pretrained();
  const [en, de] = ['en', 'de'].map((side) => linesOf(folder.read(`train.${side}`)));
  // Each of 50 sources comes three times: as it is, in capitals, and with other spacing and another target.
  const own = range(50).flatMap((i) => [
    `${i} ${en[i]}\t${de[i]}`,
    `${i} ${en[i].toUpperCase()}\t${de[i]}`,
    ` ${i}  ${en[i]}\t${de[i + 1]}`,
  ]);
  folder.write('own.tsv', own.join('\n'));
  const mixed = `${TUNE} -t own.tsv --tsv --valid-hold-out 20 --general-sets train.en train.de --general-share 0.25 --max-length 100`;
  const whole = await graphgroup(folder, `${mixed} --after 10u`);
  expect(whole.log).toContain('Holding out 5 pairs');
  expect(whole.log).toContain('Left out 15 pairs whose source is held out');
  expect(whole.log).toContain('Read 135 sentences; dropped 0 with an empty side');
  expect(whole.log).toContain('Seen 180 samples');
  const heldOut = folder.read('tuned.npz.held-out.source');
  const model = readFileSync(folder.at('tuned.npz'));

  const first = await graphgroup(folder, `${mixed} --after 8u --no-reload`);
  const second = await graphgroup(folder, 'train -m tuned.npz --after 10u --data-threads 2');
  expect(costLines(first.log + second.log)).toEqual(costLines(whole.log));
  expect(readFileSync(folder.at('tuned.npz')).equals(model)).toBe(true);
  await graphgroup(folder, `${mixed} --after 1u --no-reload --seed 9`);
  expect(folder.read('tuned.npz.held-out.source')).toBe(heldOut);

  folder.write('own.tsv', own.slice(0, 27).join('\n'));
  await expectRefusal(folder, mixed, /own\.tsv has fewer than 10 different sentences/);
  await expectRefusal(folder, mixed.replace('own.tsv', 'stdin'), /no corpus can be standard input/);
});
