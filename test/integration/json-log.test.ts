import { expect, test } from 'vitest';
import { Trainer } from '#dist/index.js';
import { readHistory } from '#dist/report/history.js';
import { attempt, graphgroup } from '../support/cli.js';
import { linesOf, marianCase, scratch } from '../support/files.js';

const entriesOf = (log) => linesOf(log).map((line) => JSON.parse(line));

test("each line is an object, with Marian's numbers as fields, and the report reads them", async () => {
  const folder = marianCase('postnorm-adam');
  const { log } = await graphgroup(
    folder,
    'train -c config.yml -m new.npz --after 2u --after-batches 2 --valid-sets test.en test.de ' +
      '--valid-metrics ce-mean-words --log-format json --log log --valid-log valid',
    { ownProcess: true },
  );
  const entries = entriesOf(log);
  for (const { time, level, message } of entries)
    expect([new Date(time).toISOString(), level, typeof message]).toEqual([time, 'info', 'string']);
  // The second line of train.expected.
  expect(entries.findLast((entry) => 'cost' in entry)).toMatchObject({
    message: expect.stringMatching(/^Ep\. 1 : Up\. 2 : Sen\. 32 : Cost 1\.677/),
    epoch: 1,
    update: 2,
    sentences: 32,
    cost: expect.closeTo(1.67748284, 4),
    gradientNorm: expect.closeTo(1.0304, 3),
    rate: expect.closeTo(7.5e-4, 9),
    wordsPerSecond: expect.any(Number),
    staleness: 0,
  });
  expect(folder.read('log')).toBe(log);
  const [start, valid, ...others] = entriesOf(folder.read('valid'));
  expect(start).toMatchObject({ update: 0, isBest: true });
  expect(others).toEqual([]);
  expect(valid).toMatchObject({ metric: 'ce-mean-words', update: 2, epoch: 1, isBest: true });
  expect(valid.value).toBeCloseTo(Number(valid.message.split(' : ')[3]), 4);

  const { training, metrics } = await readHistory(folder.at('log'));
  expect(training.cost.values).toEqual(entries.flatMap(({ cost }) => cost ?? []));
  expect(metrics.get('ce-mean-words').scores.updates).toEqual([0, 2]);
});

test.for([
  ['--log-format=json --dim-emb wide', /"dim-emb" must be/],
  ['-c bad.yml', /Unknown option "dim-embb"/],
])('the error of train %s is JSON too', async ([flags, cause]) => {
  const folder = scratch({ 'bad.yml': 'log-format: json\ndim-embb: 8' });
  const { log, status } = await attempt(folder, `train ${flags}`);
  expect(entriesOf(log)).toEqual([
    { time: expect.any(String), level: 'error', message: expect.stringMatching(cause) },
  ]);
  expect(status).toBe(1);
});

test('the API takes a config that names a format', () => {
  expect(new Trainer('log-format: json')).toBeInstanceOf(Trainer);
});
