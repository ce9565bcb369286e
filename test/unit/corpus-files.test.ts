// Corpora as they come, their faults, pipes and temporary files.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { expectRefusal } from '../support/cli.js';
import { collect, examplesOf, ON_DISK, openCorpus, sortedLines } from '../support/corpora.js';
import { scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const PAIRS = range(60).map((i) => [`${'a '.repeat(i % 7)}ä`, `b${' a'.repeat(i % 11)}`]);
const SMALL = { 'mini-batch': 4, 'maxi-batch': 3, 'max-length': 11 };
const TSV = { tsv: true, 'train-sets': ['all'] };

function filesOf(pairs, change = (text) => text) {
  const text = (lineOf) => change(pairs.map((pair) => `${lineOf(pair)}\n`).join(''));
  return {
    source: text(([source]) => source),
    target: text(([, target]) => target),
    all: text((pair) => pair.join('\t')),
  };
}

const sidesOf = (batches) => examplesOf(batches).map((batch) => batch.map(({ sides }) => sides));
const cleanEpoch = async (pass) =>
  sidesOf(await (await openCorpus(scratch(filesOf(PAIRS)), SMALL)).epoch(pass));

/** The files in `temp` that a process has open. */
function openIn(folder, pid = process.pid) {
  const links = readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`);
  return links.filter(
    (link) => existsSync(link) && readlinkSync(link).startsWith(folder.at('temp')),
  );
}

describe.for([
  ['in memory', {}],
  ['on disk', ON_DISK],
])('%s', ([, opening]) => {
  const empty = [
    ['', ''],
    ['a', '  '],
    ['', 'b'],
  ];
  const withEmpty = PAIRS.flatMap((pair, i) => (i % 20 ? [pair] : [...empty, pair]));

  test.for([
    ['CRLF', filesOf(PAIRS, (text) => text.replaceAll('\n', '\r\n'))],
    ['a byte-order mark', filesOf(PAIRS, (text) => `\uFEFF${text}`)],
    ['no final newline', filesOf(PAIRS, (text) => text.slice(0, -1))],
    ['repeated spaces', filesOf(PAIRS, (text) => text.replaceAll(/[abä]/g, '  $& '))],
    ['empty pairs', filesOf(withEmpty)],
    ['empty lines with CRLF', filesOf(PAIRS, (text) => text.replaceAll('\n', '\r\n\r\n'))],
  ])("%s gives the clean file's batches", async ([, files]) => {
    for (const format of [{}, TSV]) {
      const { epoch } = await openCorpus(scratch(files), { ...SMALL, ...format }, opening);
      expect(sidesOf(await epoch())).toEqual(await cleanEpoch());
    }
  });

  test('gzip and annotation files keep in step', async () => {
    const { source, target } = filesOf(PAIRS);
    const folder = scratch({ 's.gz': gzipSync(source), target, weights: range(60).join('\n') });
    const options = {
      ...SMALL,
      'train-sets': ['s.gz', 'target'],
      'data-weighting': folder.at('weights'),
    };
    const batches = await (await openCorpus(folder, options, opening)).epoch();
    expect(sidesOf(batches)).toEqual(await cleanEpoch());
    for (const { line, weights } of examplesOf(batches).flat()) expect(weights[0]).toBe(line);
  });

  test('named pipes give any number of epochs', async () => {
    const [folder, files] = [scratch(), filesOf(PAIRS)];
    execFileSync('mkfifo', ['source', 'target'], { cwd: folder.path });
    const opened = openCorpus(folder, SMALL, opening);
    for (const name of ['target', 'source']) await writeFile(folder.at(name), files[name]);
    for (const epoch of [1, 2])
      expect(sidesOf(await (await opened).epoch({ epoch }))).toEqual(await cleanEpoch({ epoch }));
    expect(readdirSync(folder.at('temp'))).toEqual([]);
  });

  test('dropped pairs are counted by reason, once', async () => {
    const { epoch, log } = await openCorpus(scratch(filesOf(withEmpty)), SMALL, opening);
    await epoch();
    await epoch({ epoch: 2 });
    expect(log.filter((line) => line.includes('dropped'))).toEqual([
      '[data] Read 55 sentences; dropped 9 with an empty side and 5 longer than max-length 11',
    ]);
  });

  test('the option that drops every pair is named', async () => {
    const opened = openCorpus(scratch(filesOf([['a b', 'a']])), { 'max-length': 2 }, opening);
    await expect(opened.then(({ epoch }) => epoch())).rejects.toThrow(
      /Nothing to train on .* 1 longer than max-length 2. Raise "max-length"/,
    );
  });

  test.for([
    [{}, 'a\tb\n\na\n', /all, line 3: expected 2 fields between tabs, not 1/],
    [{}, 'a\tb\na\tb\t\n', /all, line 2: expected 2 fields between tabs, not 3/],
    [{}, Buffer.from('a\tb\n\xe4\tb\n', 'latin1'), /all, line 2: the text is not UTF-8/],
    [{}, '', /Nothing to train on in .*all: there are no lines/],
    [{}, '\n \t\n', /Nothing to train on .* 2 with an empty side/],
    [{ 'guided-alignment': '2' }, 'a\tb\t0-0\na\tb\t0-7\n', /all, line 2: 0-7 is outside/],
    [{ 'data-weighting': '0' }, '1\ta\tb\nNaN\ta\tb\n', /all, line 2: "NaN" is not made of/],
  ])('%j with %j is refused before the first batch', async ([options, all, cause]) => {
    await expect(openCorpus(scratch({ all }), { ...TSV, ...options }, opening)).rejects.toThrow(
      cause,
    );
  });
});

test.for([
  ['cut.gz train.de', /Cannot read cut.gz from line \d+ on: unexpected end of file/],
  ['latin train.de', /latin, line 2: the text is not UTF-8/],
])('train -t %s leaves nothing behind', async ([files, cause]) => {
  const folder = smallRun();
  folder.write('cut.gz', gzipSync(folder.read('train.en')).subarray(0, -20));
  folder.write('latin', Buffer.from('a\ncaf\xe9\n', 'latin1'));
  const before = readdirSync(folder.path);
  await expectRefusal(folder, `train -c small.yml -T . -t ${files}`, cause);
  expect(readdirSync(folder.path)).toEqual(before);
});

test('a corpus that is replaced between epochs is trained on as it then is', async () => {
  const folder = scratch(filesOf(PAIRS));
  const { epoch } = await openCorpus(folder, TSV, ON_DISK);
  await epoch();
  folder.write('all', 'a\tb\n'.repeat(90));
  expect(sortedLines(await epoch({ epoch: 2 }))).toEqual(range(90));
});

describe('a signal', () => {
  test('ends the wait for a pipe that nobody writes', async () => {
    const folder = scratch();
    execFileSync('mkfifo', [folder.at('all')]);
    const signal = AbortSignal.timeout(20);
    await expect(openCorpus(folder, TSV, { signal })).rejects.toMatchObject({
      name: 'TimeoutError',
    });
  });

  test('ends a shuffle, but not the batches after it', async () => {
    const { epoch, batches } = await openCorpus(scratch(filesOf(PAIRS)), SMALL, ON_DISK);
    await expect(epoch({ signal: AbortSignal.abort('stop') })).rejects.toBe('stop');
    const controller = new AbortController();
    const pass = batches({ signal: controller.signal });
    const { value: first } = await pass.next();
    controller.abort();
    expect(sidesOf([first, ...(await collect(pass))])).toEqual(await cleanEpoch());
  });
});

describe.runIf(process.platform === 'linux')('temporary files', () => {
  const many = () => scratch(filesOf(range(200).flatMap(() => PAIRS)));

  test('are freed when a pass is left', async () => {
    const folder = many();
    const pass = (await openCorpus(folder, SMALL, ON_DISK)).batches();
    await pass.next();
    expect(openIn(folder)).toHaveLength(1);
    await pass.return();
    expect(openIn(folder)).toEqual([]);
  });

  test('do not outlive SIGKILL', async () => {
    const folder = many();
    const script = fileURLToPath(new URL('../fixtures/shuffling-process.js', import.meta.url));
    const child = spawn(process.execPath, [script], { cwd: folder.path });
    onTestFinished(() => child.kill('SIGKILL'));
    await once(child.stdout, 'data');
    expect(openIn(folder, child.pid)).toHaveLength(1);
    child.kill('SIGKILL');
    await once(child, 'close');
    expect(readdirSync(folder.at('temp'))).toEqual([]);
  });

  test('are not made with shuffle-in-ram', async () => {
    const folder = scratch(filesOf(PAIRS));
    const { epoch } = await openCorpus(folder, { ...SMALL, 'shuffle-in-ram': true }, ON_DISK);
    expect(sidesOf(await epoch())).toEqual(await cleanEpoch());
    expect(existsSync(folder.at('temp'))).toBe(false);
  });

  test('that find no room stop training with an error that names tempdir', () => {
    const folder = smallRun();
    const bin = fileURLToPath(new URL('../../bin/graphgroup.js', import.meta.url));
    const script = 'ulimit -f 8; "$@" train -c small.yml -T temp -t <(cat train.en) train.de';
    const { status, stderr } = spawnSync('bash', ['-c', script, 'bash', process.execPath, bin], {
      cwd: folder.path,
      encoding: 'utf8',
    });
    expect(stderr).toMatch(/Error: Cannot keep a temporary file in temp: EFBIG.* Set "tempdir"/);
    expect(status).toBe(1);
    expect(readdirSync(folder.at('temp'))).toEqual([]);
    expect(existsSync(folder.at('model.npz'))).toBe(false);
  });
});
