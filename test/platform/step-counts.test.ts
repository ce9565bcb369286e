// The counts behind `npm run bench -- gpu-model`, on cases that are worked out by hand.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { sum } from '#dist/common/numbers.js';
import { countingEnvironment } from '../../bench/gpu-model/environment.js';
import { totalOf } from '../../bench/gpu-model/estimate.js';
import { findProgram } from '../support/tools.js';

function needCompiler({ skip }) {
  skip(process.platform !== 'linux' || !findProgram('g++'), 'it needs Linux and g++');
}

describe('the counting runtime', () => {
  let addon;
  let floats;

  /** The launches and waits of `work`, with so many blocks of each launch run. */
  async function count(sampleSize, work) {
    if (!addon) {
      Object.assign(process.env, countingEnvironment('traced'));
      const { GpuArray } = await import('#dist/backends/cuda/gpu-array.js');
      const { findGpus } = await import('#dist/backends/gpus.js');
      const { openStream, useStream } = await import('#dist/backends/cuda/streams.js');
      addon = (await import('#dist/backends/cuda/addon.js')).cuda();
      floats = (length) => new GpuArray(addon.allocate(length), length);
      useStream(openStream(findGpus()[0]));
    }
    addon.beginCounting(sampleSize);
    addon.takeCounts();
    work();
    const { launches, calls } = addon.takeCounts();
    return { launches, waits: sum(calls.map(({ waits }) => waits)) };
  }

  test.for([
    ['all blocks', 10_000, Number.MAX_SAFE_INTEGER],
    ['a sample of blocks', 100_000_003, 16],
  ])('counts an updated array twice, from %s', async ([, length, sampleSize], context) => {
    needCompiler(context);
    const { launches, waits } = await count(sampleSize, () => {
      addon.addAndClear(floats(length), floats(length));
      addon.combine(floats(length), 1, floats(length), 1, floats(length));
    });
    expect(launches).toEqual([
      { name: 'addAndClear', kind: 'kernel', bytes: 4 * 4 * length, flop: 0 },
      { name: 'combine', kind: 'kernel', bytes: 3 * 4 * length, flop: 0 },
    ]);
    expect(waits).toBe(0);
  });

  test('counts only the part of an array that a kernel uses', async (context) => {
    needCompiler(context);
    const { launches } = await count(16, () => floats(9_000_000).subarray(1024, 1_001_024).fill(1));
    expect(launches.map(({ bytes }) => bytes)).toEqual([4_000_000]);
  });

  test('counts a product, a copy, and a download with its wait', async (context) => {
    needCompiler(context);
    const { launches, waits } = await count(16, () => {
      addon.matMul(floats(30 * 50), floats(50 * 40), floats(30 * 40), 30, 40, 50, false, false);
      addon.copy(floats(100), floats(100));
      floats(10).read();
    });
    expect(launches).toEqual([
      { name: 'matMul', kind: 'product', bytes: 4 * (1500 + 2000 + 1200), flop: 120_000 },
      { name: 'copy', kind: 'copy', bytes: 800, flop: 0 },
      { name: 'download', kind: 'transfer', bytes: 40, flop: 0 },
    ]);
    expect(waits).toBe(1);
  });
});

describe('a counted run', () => {
  beforeAll(() => void execFileSync('node_modules/.bin/tsc', ['-p', 'bench']));

  test('has six operations for each weight of a matrix and each word, and one step of Adam', async (context) => {
    needCompiler(context);
    const folder = mkdtempSync(join(tmpdir(), 'graphgroup-counts-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const { countOurs, prepare } = await import('../../build/bench/gpu-model/measure.js');
    const options = {
      ...prepare(folder, { vocabulary: 128, words: 200, batches: 2 }),
      'enc-depth': 1,
      'dec-depth': 1,
      'dim-emb': 32,
      'transformer-dim-ffn': 64,
      'transformer-heads': 2,
    };
    const run = countOurs(folder, { options, sampleSize: 3, warmUp: 1, updates: 1 });
    const [{ source, target }] = run.batches;
    // Each side has its own attention, half of the attention between them, and a feed-forward layer.
    const ofLayer = (4 + 2) * 32 * 32 + 2 * 32 * 64;
    const expected = 6 * (sum(source) * ofLayer + sum(target) * (ofLayer + 128 * 32));
    expect(totalOf(run.launches, 1).flop).toBe(expected);
    expect(run.launches.filter(({ name }) => name === 'adamStep')).toHaveLength(1);
  });
});

test('the estimate takes each launch by the slower of its bytes and its operations', () => {
  const launches = [
    { kind: 'kernel', bytes: 3e9, flop: 0 },
    { kind: 'product', bytes: 3e9, flop: 2 * 790e9 },
    { kind: 'transfer', bytes: 50e6, flop: 0 },
  ];
  expect(totalOf(launches, 2).seconds).toBeCloseTo((1e-3 + 2e-3 + 1e-3 + 3 * 2e-6) / 2, 12);
});
