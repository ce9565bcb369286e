import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { silentLogger } from '#dist/common/logger.js';
import { range } from '#dist/common/numbers.js';
import { contentsOf } from '#dist/report/contents.js';
import { Curve } from '#dist/report/curve.js';
import { readHistory } from '#dist/report/history.js';
import { parseLogLine } from '#dist/report/log-line.js';
import { reportOn } from '#dist/report/report.js';
import { projectFile, scratch } from '../support/files.js';

const cost = (update, value) =>
  `Ep. 1 : Up. ${update} : Sen. 9 : Cost ${value} : Time 2.00s : 50.00 words/s\n`;
const valid = (update, value, verdict = 'new best') =>
  `[valid] Ep. 1 : Up. ${update} : bleu : ${value} : ${verdict}\n`;
const read = (contents, name = 'log') => readHistory(scratch({ [name]: contents }).at(name));
const pointsOf = ({ updates, values }) => updates.map((update, i) => [update, values[i]]);

// prettier-ignore
test.for([
  ['[2026-01-31 12:00:00] Ep. 2 : Up. 20 : Sen. 1,640 : Cost 6.5 : Time 0.28s : 11612.28 words/s : gNorm 0.9997 : L.r. 3.7500e-04 : Stale 1.25 (max 3)',
    { cost: 6.5, seconds: 0.28, wordsPerSecond: 11612.28, gradientNorm: 0.9997, rate: 3.75e-4, staleness: 1.25 }],
  ['[2026-01-31 12:00:00 mpi:0] Ep. 2.125 : Up. 20 : Sen. 640 : Cost 6.5 * 1,857,078 @ 4,132 after 1,857,078 : Time 9.00s : 7.50 words/s',
    { cost: 6.5, seconds: 9, wordsPerSecond: 7.5 }],
  ['Ep. 2 : Up. 20 : Sen. 640 : Cost 6.5 * 100 after 200 : Time 9.00s', { cost: 6.5, seconds: 9 }],
  ['Ep. 2 : Up. 20 : Sen. 640 : Cost -nan : Time 9.00s : 7.50 words/s : gNorm inf',
    { cost: NaN, seconds: 9, wordsPerSecond: 7.5, gradientNorm: NaN }],
  ['Ep. 2 : Up. 20 : Sen. 640 : Cost 6.5 : Time 9.00s : 7.50 words/s : L.r. 3.75', { cost: 6.5, seconds: 9, wordsPerSecond: 7.5 }],
  ['{"msg":"Ep. 2 : Up. 20 : Sen. 640 : Cost NaN : Time 9.00s","cost":null,"rate":0.5}', { cost: NaN, seconds: 9, rate: 0.5 }],
])('reads %s', ([line, values]) => {
  expect(parseLogLine(line)).toEqual({ kind: 'cost', update: 20, epoch: expect.closeTo(2, 0), values });
});

test.for(['Ep. 2 : Up. 20 : Sen. 640 : Cost 1', '{"message":"Ep. 2 : Up', '{"message":7}'])(
  'passes over %s',
  (line) => expect(parseLogLine(line)).toBeUndefined(),
);

test('reads a log recorded from Marian', async () => {
  const { training } = await read(projectFile('test/marian-cases/postnorm-adam/train.expected'));
  expect(training.cost.updates).toEqual(range(30).map((i) => i + 1));
  expect([training.cost, training.rate, training.epoch].map(({ values }) => values[29])).toEqual([
    1.4101789, 1.5492e-3, 2,
  ]);
});

test.for([
  ["Marian's, whose updates repeat", cost(20, 4)],
  ['ours, which says where it resumes', `Resuming m.npz after 10 updates\n${cost(20, 4)}`],
])('a resumed log keeps only the updates that count: %s', async ([, resumed]) => {
  const history = await read(
    cost(10, 5) + valid(10, 1) + cost(20, 9) + cost(30, 9) + valid(30, 2) + resumed,
  );
  expect(pointsOf(history.training.cost).flat()).toEqual([10, 5, 20, 4]);
  expect(pointsOf(history.metrics.get('bleu').scores)).toEqual([[10, 1]]);
  expect(history.rewinds).toBe(1);
});

test('a score that comes late is no restart', async () => {
  const { training, rewinds } = await read(cost(10, 5) + cost(20, 4) + valid(10, 1));
  expect([training.cost.updates, rewinds]).toEqual([[10, 20], 0]);
});

test('a byte order mark, CRLF, bytes that are not UTF-8 and gzip change nothing', async () => {
  const text = `\uFEFF${JSON.stringify({ message: cost(1, 5) })}\n${cost(2, 4)}`.replaceAll(
    '\n',
    '\r\n',
  );
  const bytes = Buffer.concat([
    Buffer.from(text),
    Buffer.from([0xff, 0, 10]),
    Buffer.from(cost(3, 2)),
  ]);
  expect((await read(bytes)).training.cost.values).toEqual([5, 4, 2]);
  expect((await read(gzipSync(bytes), 'log.gz')).training.cost.values).toEqual([5, 4, 2]);
});

test('a gzipped log that is cut short gives what it has', async () => {
  const whole = gzipSync(
    range(5000)
      .map((i) => cost(i + 1, i))
      .join(''),
  );
  const { training, damage } = await read(whole.subarray(0, whole.length / 2), 'log.gz');
  expect(training.cost.values.slice(0, 2000)).toEqual(range(2000));
  expect(damage).toMatch(/unexpected end/);
});

test('thinning keeps the ends, a spike, a dip and a gap', () => {
  const special = { 0: 1.5, 54_321: 99, 54_322: NaN, 123_456: -7, 199_999: 1.5 };
  const curve = new Curve();
  for (const i of range(200_000)) curve.add(i, special[i] ?? 1 + (i % 2));
  const points = pointsOf(curve.thinned(1000));
  expect(points.length).toBeLessThanOrEqual(1000);
  expect(Object.fromEntries(points)).toMatchObject(special);
});

test('the summary has the best score, though the last is worse, and names a cost that is not finite', async () => {
  const history = await read(
    cost(10, 5) +
      valid(10, 30.5) +
      cost(20, 'nan') +
      valid(20, 2, 'stalled 1 times (last best: 30.5)'),
  );
  const { headings, runs } = contentsOf(new Map([['a', history]]));
  expect(Object.fromEntries(headings.map((name, i) => [name, runs[0].cells[i]]))).toMatchObject({
    Updates: { text: '20' },
    Time: { text: '4s' },
    'Last cost': { text: 'NaN' },
    'Best bleu': { text: '30.5', detail: 'at 10' },
    'Words/s': { text: '50' },
  });
  expect(runs[0].notes).toEqual(['The cost is not finite at update 20']);
});

test.for([
  [[], /Name one or more logs/],
  [['missing'], /missing does not exist/],
  [['.'], /is a folder/],
  [['log.xz'], /Cannot read .*log\.xz: it is compressed with xz/],
  [['empty'], /No cost or validation line in .*empty/],
])('a report on %j is refused', async ([names, cause]) => {
  const { at } = scratch({ empty: '', 'log.xz': Buffer.from('fd377a585a00', 'hex') });
  await expect(reportOn(names.map(at), silentLogger()).next()).rejects.toThrow(cause);
});
