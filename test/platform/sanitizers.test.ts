// The addon under AddressSanitizer and UBSan, where any finding ends the process that runs it.
import { execFileSync } from 'node:child_process';
import { isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as fc from 'fast-check';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { sum } from '#dist/common/numbers.js';
import { plainKernels } from '#dist/optimizers/kernels.js';
import { WorkerProcess } from '#dist/threadpool/worker-process.js';
import { BINDING, INSTRUCTION_SETS, KERNEL, kernelSources, runAll } from '../../scripts/compile.js';
import { instructionSets, onBackend } from '../support/backends.js';
import { expectClose } from '../support/compare.js';
import { projectFile } from '../support/files.js';
import { evaluate, kernelTable } from '../fixtures/kernel-table.js';
import { layerTable } from '../fixtures/layer-table.js';
import { stepCase, TFJS_RULES } from '../support/step-case.js';
import { cachedBuild, findProgram } from '../support/tools.js';

// Without optimisation it compiles faster, and no access is optimised away.
const SANITIZE = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all', '-O0'];
const MODULE = new URL('../fixtures/sanitized-process.js', import.meta.url);
const RULES = ['sgd', 'adagrad', 'adam', 'packedAdam', 'muon', ...TFJS_RULES];
const KERNELS = ['', 'layer-', 'recurrent-', 'prepared-'].flatMap((kind) =>
  projectFile(`native/${kind}kernels.h`).match(/(?<=\bDO\()\w+/g),
);
const ROWS = [...kernelTable, ...layerTable];

async function buildAddon(folder) {
  const [binding, kernels, addon] = ['b.o', 'k.o', 'addon.node'].map((name) => join(folder, name));
  const flags = INSTRUCTION_SETS[instructionSets[0]];
  await runAll('g++', [
    [...BINDING, ...SANITIZE, '-c', 'binding.cc', '-o', binding],
    [...KERNEL, ...flags, ...SANITIZE, '-c', ...kernelSources(), '-o', kernels],
  ]);
  await runAll('g++', [[...SANITIZE, '-shared', binding, kernels, '-o', addon]]);
}

/** Its whole path, or only its name if g++ lacks it. */
const libraryOf = (name) => String(execFileSync('g++', [`-print-file-name=${name}`])).trim();

const HAS_TOOLS =
  process.platform === 'linux' && findProgram('g++') && isAbsolute(libraryOf('libasan.so'));

function sanitizerEnvironment() {
  // The runtime must come first, and finds how to throw only if the C++ library is loaded with it.
  const libraries = ['libasan.so', 'libstdc++.so'].map(libraryOf);
  return { ...process.env, LD_PRELOAD: libraries.join(' '), ASAN_OPTIONS: 'detect_leaks=0' };
}

/** Numbers near `value`, and at the edges of the types. */
function otherThan(value) {
  const near = [value - 1, value + 1, value * 2, Math.floor(value / 2), value + 16];
  return fc.oneof(fc.constantFrom(...near), fc.constantFrom(-2, -1, 0, 1, 2 ** 31 - 1, -(2 ** 31)));
}

function resized(array, length) {
  return array.constructor.from({ length }, (_, i) => array[i % array.length]);
}

/** What a careless caller could pass in place of `arg`. */
function mistakesFor(arg) {
  if (typeof arg === 'number') return fc.oneof(otherThan(arg), fc.constantFrom(NaN, 0.5, 2 ** 32));
  const ofArray = [
    fc.constant(undefined),
    otherThan(arg.length)
      .filter((length) => length > 0 && length <= 2 * arg.length + 16)
      .map((length) => resized(arg, length)),
  ];
  if (arg instanceof Float32Array) return fc.oneof(...ofArray);
  const wrongIndex = fc
    .nat(arg.length - 1)
    .chain((i) => otherThan(arg[i]).map((index) => arg.with(i, index)));
  return fc.oneof(...ofArray, { arbitrary: wrongIndex, weight: 4 });
}

/** One of the calls, with one argument changed. */
function spoiled(calls) {
  const places = calls.flatMap(({ args }) =>
    [...args.keys()]
      .filter((i) => typeof args[i] === 'number' || args[i]?.length > 0)
      .map((i) => ({ args, i })),
  );
  return fc
    .nat(places.length - 1)
    .map((n) => places[n])
    .chain(({ args, i }) => mistakesFor(args[i]).map((mistake) => args.with(i, mistake)));
}

/** The call with an index just past the end of each array, which chance would seldom hit. */
function pastTheEnds({ args }) {
  const widths = [1, ...args.filter((arg) => Number.isInteger(arg) && arg > 0)];
  const ends = args.filter(ArrayBuffer.isView).flatMap((arg) => widths.map((w) => arg.length / w));
  return args.flatMap((arg, i) =>
    arg instanceof Int32Array && arg.length > 0
      ? [...new Set(ends.filter(Number.isInteger))].map((end) => args.with(i, arg.with(0, end)))
      : [],
  );
}

describe('under the sanitizers', () => {
  beforeEach(({ skip }) => skip(!HAS_TOOLS, 'it needs Linux, and g++ with its libasan'));

  let worker;
  const [results, calls] = [new Map(), []];
  // The cause of a death holds the sanitizer's report.
  const run = (task, message) =>
    worker.call[task](message).catch((error) => {
      throw new Error(`${error.message}\n${error.cause.cause?.message}`);
    });

  beforeAll(async () => {
    if (!HAS_TOOLS) return;
    const inputs = [fileURLToPath(import.meta.url)];
    const folder = await cachedBuild(`sanitized-${instructionSets[0]}`, 'g++', inputs, buildAddon);
    worker = new WorkerProcess('The kernels', MODULE, sanitizerEnvironment());
    await run('start', join(folder, 'addon.node'));
    for (const { name } of ROWS) results.set(name, await run('evaluateRow', name));
    for (const rule of RULES) results.set(rule, await run('step', stepCase(rule, 80)));
    results.set('prepared', await run('preparedResults'));
    calls.push(...(await run('takeCalls')));
    return () => worker.destroy();
  }, 300_000);

  test.for(ROWS)('$name equals its plain definition', async (row) => {
    const expected = await onBackend('cpu', () => evaluate(row.op.plain, row));
    for (const key of Object.keys(expected))
      expectClose(results.get(row.name)[key], expected[key], 2e-5, key);
  });

  test.for(RULES)('%s equals its plain definition', (rule) => {
    const { arrays, settings } = stepCase(rule, 80);
    const { squares, after } = results.get(rule);
    expect(squares / plainKernels.sumOfSquares(arrays.gradient)).toBeCloseTo(1, 6);
    plainKernels.applyStep(arrays, settings);
    for (const name of Object.keys(arrays)) expectClose(after[name], arrays[name], 1e-5, name);
  });

  test('the kernels for prepared matrices equal plain arithmetic', () => {
    for (const { actual, expected } of results.get('prepared')) expectClose(actual, expected, 2e-6);
  });

  test.for(KERNELS)('%s with one wrong argument throws, or stays in bounds', async (name) => {
    const small = calls.filter(
      (call) => call.name === name && sum(call.args.map((arg) => arg?.length ?? 0)) < 12_000,
    );
    expect(small.length, 'valid calls').toBeGreaterThan(0);
    const isSafe = fc.asyncProperty(spoiled(small), async (args) => {
      const complaint = await run('attempt', { name, args });
      return complaint === undefined || complaint.startsWith(`${name}: `);
    });
    const examples = small.flatMap(pastTheEnds).map((args) => [args]);
    await fc.assert(isSafe, {
      seed: 1,
      examples,
      numRuns: examples.length + 200,
      endOnFailure: true,
    });
  });
});
