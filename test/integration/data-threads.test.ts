// Batches from real data threads, and runs whose threads are stopped or fail.
import { spawnSync } from 'node:child_process';
import { closeSync, existsSync, openSync, readdirSync, readlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { range } from '#dist/common/numbers.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { BIN, costLines, graphgroup, running } from '../support/cli.js';
import { ON_DISK, openCorpus } from '../support/corpora.js';
import { linesOf, marianCase, scratch } from '../support/files.js';
import { smallRun } from '../support/small-run.js';

const SLICES = 3;
const contentsOf = (batches) =>
  batches.map((batch) => [batch.split(Math.min(SLICES, batch.size)), batch.position()]);

const CORPORA = {
  words: ['postnorm-adam', 'vocab.yml', () => ({})],
  alignments: ['ssru-aligned', 'vocab.yml', (at) => ({ 'guided-alignment': at('train.align') })],
  weights: ['weighted-deep-ffn', 'vocab.yml', (at) => ({ 'data-weighting': at('train.weights') })],
  'sampled pieces': ['sentencepiece', 'vocab.spm', () => ({ 'sentencepiece-alphas': [0.2, 0.2] })],
};

test.for(Object.keys(CORPORA))(
  'any number of threads gives the batches, positions and log of none: %s',
  async (kind) => {
    const [name, vocabularyFile, optionsAt] = CORPORA[kind];
    const folder = marianCase(name);
    folder.write('train.gz', gzipSync(folder.read('train.de')));
    const vocabulary = (await readVocabulary(folder.at(vocabularyFile))).cutTo(Infinity);
    const sizes = fc.record({
      'mini-batch': fc.integer({ min: 8, max: 16 }),
      'maxi-batch': fc.integer({ min: 2, max: 6 }),
      'max-length': fc.constantFrom(kind === 'sampled pieces' ? 40 : 9, 100),
      'max-length-crop': fc.boolean(),
      shuffle: fc.constantFrom('data', 'batches', 'none'),
    });
    const place = fc.constantFrom({}, ON_DISK);
    const property = fc.asyncProperty(sizes, place, fc.nat(), async (size, opening, seed) => {
      const options = { ...size, ...optionsAt(folder.at), 'train-sets': ['train.en', 'train.gz'] };
      const open = (isLocal) => openCorpus(folder, options, { ...opening, isLocal }, vocabulary);
      const local = await open(true);
      const threaded = await open(false);
      const expected = await local.epoch({ seed });
      const pass = { seed, slices: SLICES };
      expect(contentsOf(await threaded.epoch(pass))).toEqual(contentsOf(expected));
      expect(threaded.log).toEqual(local.log);

      const done = 1 + (seed % expected.length);
      const position = expected[done - 1].position();
      const rest = await threaded.epoch({ ...pass, position, threads: 2 + (seed % 3) });
      expect(contentsOf(rest)).toEqual(contentsOf(expected.slice(done)));
      await threaded.corpus.close();
    });
    await fc.assert(property, { seed: 1, numRuns: 2 });
  },
);

test('a thread names the file and line of a fault, in the same words', async () => {
  const folder = scratch({ all: 'a\tb\t0-0\na\tb\t0-7\n' });
  const options = { tsv: true, 'train-sets': ['all'], 'guided-alignment': '2' };
  await expect(openCorpus(folder, options, { isLocal: false })).rejects.toThrow(
    new Error(`${folder.at('all')}, line 2: 0-7 is outside a pair of 1 and 1 tokens`),
  );
});

test.runIf(process.platform === 'linux')('a pass that is left keeps no file open', async () => {
  const folder = scratch({ source: 'a b\n'.repeat(1e6), target: 'b\n'.repeat(1e6) });
  const opening = { ...ON_DISK, isLocal: false };
  const { corpus, batches } = await openCorpus(folder, { shuffle: 'none' }, opening);
  const pass = batches();
  await pass.next();
  await pass.return();
  await corpus.close();
  const links = readdirSync('/proc/self/fd').map((fd) => `/proc/self/fd/${fd}`);
  const open = links.filter((link) => existsSync(link)).map((link) => readlinkSync(link));
  expect(open.filter((path) => path.startsWith(folder.path))).toEqual([]);
});

describe('a run', () => {
  const STREAM = 'train -c small.yml -t stdin --shuffle none --maxi-batch 1 --mini-batch 2';
  const updatesSaved = (folder) =>
    Number(/^batches: (\d+)/m.exec(folder.read('model.npz.progress.yml'))[1]);

  test('has the same costs from a file on standard input, on three threads', async () => {
    const folder = smallRun();
    // The usual start depends on the words of a corpus that can be read twice.
    const train = 'train -c small.yml --shuffle batches --weight-init marian';
    const { log } = await graphgroup(folder, `${train} -m files.npz`);
    const targets = linesOf(folder.read('train.de'));
    const pairs = linesOf(folder.read('train.en')).map((line, i) => `${line}\t${targets[i]}\n`);
    folder.write('all.gz', gzipSync(pairs.join('')));
    const input = openSync(folder.at('all.gz'));
    const args = `${train} -t stdin --data-threads 3`.split(' ');
    const { stderr } = spawnSync(process.execPath, [BIN, ...args], {
      cwd: folder.path,
      stdio: [input],
      encoding: 'utf8',
    });
    closeSync(input);
    expect(costLines(log)).toHaveLength(6);
    expect(costLines(stderr)).toEqual(costLines(log));
  });

  test('trains up to a fault that a later thread has found first, and saves', async () => {
    const folder = smallRun();
    const input = range(400).map((i) => `a\tb\t${i === 300 ? 'x' : 1}\n`);
    const flags = '--mini-batch 50 --data-weighting 2 --data-threads 4 --after 0';
    const run = await running(folder, `${STREAM} ${flags}`, /Training started/);
    run.child.stdin.end(input.join(''));
    expect(await run.closed).toEqual([1, null]);
    expect(run.log).toMatch(/Error: stdin, line 301: "x" is not made of numbers/);
    expect(updatesSaved(folder)).toBeGreaterThanOrEqual(5);
  });

  test('saves at a signal while its threads wait for input', async () => {
    const folder = smallRun();
    const run = await running(folder, `${STREAM} --data-threads 3`, /Training started/);
    run.child.stdin.write('a\tb\n'.repeat(4));
    await expect.poll(() => run.log, { timeout: 60_000 }).toMatch(/Up\. 2 /);
    run.child.kill('SIGTERM');
    await run.closed;
    expect(run.log).toMatch(/Training interrupted/);
    expect(updatesSaved(folder)).toBe(2);
  });

  test.for([
    ['waits for input', STREAM],
    ['is idle', 'train -c small.yml --after 0'],
  ])('saves and fails if its data thread dies while it %s', async ([, command]) => {
    const folder = smallRun();
    const preload = fileURLToPath(new URL('../fixtures/dying-data-thread.js', import.meta.url));
    const env = { NODE_OPTIONS: `--import ${JSON.stringify(preload)}` };
    const run = await running(folder, `${command} --data-threads 1`, /Training started/, env);
    run.child.stdin.write('a\tb\n'.repeat(4));
    await expect.poll(() => run.log, { timeout: 60_000 }).toMatch(/Up\. 2 /);
    run.child.kill('SIGUSR2');
    expect(await run.closed).toEqual([1, null]);
    expect(run.log).toMatch(/Error: A data thread failed/);
    expect(updatesSaved(folder)).toBeGreaterThanOrEqual(2);
  });
});
