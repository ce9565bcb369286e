import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { costLines, expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const TIME = String.raw`\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\]`;

test("the log has Marian's lines, with staleness at the end", async () => {
  const folder = smallRun();
  const validation =
    '--valid-sets test.en test.de --valid-metrics ce-mean-words bleu --valid-freq 4u';
  const flags = `--cpu-threads 2 --cost-type ce-mean-words --lr-report --log train.log ${validation}`;
  const { log, stdout } = await graphgroup(folder, `train -c small.yml ${flags}`, {
    ownProcess: true,
  });
  const cost = String.raw`Ep\. 1 : Up\. 6 : Sen\. 192 : Cost \d\.\d{8} : Time \d+\.\d\ds : \d+\.\d\d words/s`;
  const rest = String.raw`gNorm \d+\.\d{4} : L\.r\. 1\.0000e-02 : Stale \d\.\d\d \(max \d\)`;
  expect(log).toMatch(new RegExp(`^${TIME} ${cost} : ${rest}$`, 'm'));
  expect(log).toMatch(
    new RegExp(`^${TIME} \\[valid\\] Ep. 1 : Up. 4 : ce-mean-words : [\\d.]+ : new best$`, 'm'),
  );
  expect(log.match(/Up. \d : bleu/g)).toEqual(['Up. 4 : bleu', 'Up. 6 : bleu']);
  expect(log).toMatch(/Devices: 2, asynchronous/);
  expect(folder.read('train.log')).toBe(log);
  expect(stdout).toBe('');
});

test('--profile accounts for all of the time, kernel by kernel', async () => {
  const { log } = await graphgroup(smallRun(), 'train -c small.yml --profile');
  const rows = [...log.matchAll(/\[profile\] (\S.*?) +([\d.]+) +([\d.]+)%(?: +([\d.]+))?$/gm)];
  const byName = Object.fromEntries(rows.map(([, name, ...cells]) => [name, cells.map(Number)]));
  expect(Object.keys(byName)).toEqual(
    expect.arrayContaining([
      'linear',
      'attentionBackward',
      'fetch',
      'push',
      'optimizer',
      'data',
      'waiting',
    ]),
  );
  expect(byName.outputLoss[2]).toBeGreaterThan(0);
  expect(byName.total[1]).toBe(100);
});

test('the validation cost is that of the saved model', async () => {
  const folder = smallRun();
  const { log } = await graphgroup(
    folder,
    'train -c small.yml --cpu-threads 2 --valid-sets test.en test.de',
  );
  const { stdout } = await graphgroup(folder, 'score -v vocab.yml vocab.yml -t test.en test.de');
  const mean = linesOf(stdout).reduce((total, line) => total - line, 0) / 12;
  expect(Number(/cross-entropy : (\S+)/.exec(log)[1])).toBeCloseTo(mean, 3);
});

test.for(['', '--sync-sgd --cpu-threads 2 --optimizer-delay 2'])(
  'a resumed run ends bit-identical to an undisturbed one: %j',
  async (mode) => {
    const folder = smallRun();
    const train = async (flags) =>
      costLines((await graphgroup(folder, `train -c small.yml ${mode} ${flags}`)).log);
    const whole = await train('-m whole.npz --after 30u');
    const parts = [
      await train('--after 7u'),
      await train('--after 13u'),
      await train('--after 30u'),
    ];
    expect(parts.flat()).toEqual(whole);
    for (const suffix of ['', '.optimizer.npz', '.progress.yml']) {
      const [resumed, undisturbed] = ['model', 'whole'].map((name) =>
        readFileSync(folder.at(`${name}.npz${suffix}`)),
      );
      expect(resumed.equals(undisturbed), suffix).toBe(true);
    }
  },
);

test('an update may span two epochs, and the last takes what is left', async () => {
  const flags = '--after 2e --mini-batch 100 --optimizer-delay 3 --cpu-threads 2';
  const { log } = await graphgroup(smallRun(), `train -c small.yml ${flags}`);
  expect(costLines(log).map((line) => line.split(' : Cost')[0])).toEqual([
    'Ep. 1 : Up. 1 : Sen. 300',
    'Ep. 2 : Up. 2 : Sen. 200',
    'Ep. 2 : Up. 3 : Sen. 400',
  ]);
});

test('saves are kept by update unless overwritten, and the decoder config finds the model', async () => {
  const folder = smallRun();
  mkdirSync(folder.at('out'));
  await graphgroup(folder, 'train -c small.yml -m out/m.npz --save-freq 4u');
  await graphgroup(
    folder,
    'train -c small.yml -m out/m.npz --save-freq 4u --after 10u --overwrite',
  );
  const files = [
    'iter4.npz',
    'iter4.npz.decoder.yml',
    'npz',
    'npz.decoder.yml',
    'npz.optimizer.npz',
    'npz.progress.yml',
    'npz.yml',
  ];
  expect(readdirSync(folder.at('out')).toSorted()).toEqual(files.map((name) => `m.${name}`));
  const { stdout } = await graphgroup(folder, 'translate -c out/m.npz.decoder.yml', {
    input: 'the dog\n\nthe man',
  });
  expect(linesOf(stdout)).toEqual([expect.any(String), '', expect.any(String)]);
  const { log } = await graphgroup(folder, 'train -m out/m.npz --after 11u');
  expect(costLines(log)).toEqual([expect.stringContaining('Up. 11 ')]);
});

test('a missing vocabulary is made from all the files that it is for, as vocab makes it', async () => {
  const folder = smallRun();
  await graphgroup(folder, 'train -c small.yml -v new.yml ./new.yml');
  const { stdout } = await graphgroup(folder, 'vocab', {
    input: folder.read('train.en') + folder.read('train.de'),
  });
  expect(folder.read('new.yml')).toBe(stdout);
  expect(Object.keys(parse(stdout)).toSorted()).toEqual(
    Object.keys(parse(folder.read('vocab.yml'))).toSorted(),
  );
});

test("resuming without a config keeps graphgroup's own options, and a finished run stays as it is", async () => {
  const folder = smallRun();
  await graphgroup(
    folder,
    'train -c small.yml --max-staleness 1 --save-freq 3u --valid-sets test.en test.de',
  );
  expect(existsSync(folder.at('model.iter6.npz'))).toBe(true);
  const progress = folder.read('model.npz.progress.yml');
  const { log } = await graphgroup(folder, 'train');
  expect(log).toContain('staleness at most 1');
  expect(folder.read('model.npz.progress.yml')).toBe(progress);
});

test('a faulty corpus leaves no vocabulary behind', async () => {
  const folder = smallRun();
  await expectRefusal(
    folder,
    'train -c small.yml -v new.yml new.yml -t train.en test.de',
    /same number of lines/,
  );
  expect(existsSync(folder.at('new.yml'))).toBe(false);
});

test('a model whose vocabularies were cut and padded works with those files', async () => {
  const folder = smallRun();
  await graphgroup(folder, 'train -c small.yml --dim-vocabs 40 70');
  const { stdout } = await graphgroup(folder, 'translate -c model.npz.decoder.yml -i test.en');
  expect(linesOf(stdout)).toHaveLength(12);
});

test('resuming with another batch size trains on the rest of the epoch', async () => {
  const folder = smallRun();
  await graphgroup(folder, 'train -c small.yml --mini-batch 4 --after 30u');
  const { log } = await graphgroup(folder, 'train -c small.yml --mini-batch 16 --after 1e');
  expect(costLines(log).at(-1)).toContain('Sen. 400');
});

test('a run that diverges does not replace the last good model', async () => {
  const folder = smallRun();
  await graphgroup(folder, 'train -c small.yml');
  const good = readFileSync(folder.at('model.npz'));
  await expectRefusal(
    folder,
    'train -c small.yml -l 1e30 --after 12u --save-freq 3u',
    /Training diverged/,
  );
  expect(readFileSync(folder.at('model.npz')).equals(good)).toBe(true);
});

test('a model that was put back by hand is not replaced in silence', async () => {
  const folder = smallRun();
  await graphgroup(folder, 'train -c small.yml --save-freq 2u');
  copyFileSync(folder.at('model.iter2.npz'), folder.at('model.npz'));
  const resume = 'train -c small.yml --after 7u';
  await expectRefusal(folder, resume, /model.npz is .* from another save.* --no-optimizer-reload/);
  const { log } = await graphgroup(folder, `${resume} --no-optimizer-reload`);
  expect(costLines(log)).toEqual([expect.stringContaining('Up. 7 ')]);
});

test(
  'the demo learns to translate numbers that it has not seen',
  { timeout: 300_000 },
  async () => {
    const demo = fileURLToPath(new URL('../../dist/demo/demo.js', import.meta.url));
    const { stdout, stderr } = await promisify(execFile)(process.execPath, [
      demo,
      '--after',
      '600u',
    ]);
    expect(Number(/Up. 600 : bleu : (\S+)/.exec(stderr)[1])).toBeGreaterThanOrEqual(90);
    expect(stdout).toMatch(/^ +[\d,]+  [a-z ]+ thousand /m);
  },
);

test('the log names the epochs in both directions, and warns if no other follows', async () => {
  const folder = smallRun();
  const train = (after) =>
    graphgroup(folder, `train -c small.yml --mini-batch 200 --both-directions 1 --after ${after}`);
  const [first, second] = [await train('1e'), await train('2e')];
  expect(first.log).toMatch(/Epoch 1 trains half of the pairs from target to source/);
  expect(first.log).toMatch(/ended within "both-directions"/);
  expect(second.log).not.toMatch(/from target to source|ended within/);
});
