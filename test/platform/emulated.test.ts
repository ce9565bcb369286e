// The kernels for CPUs other than this one.
import { execFile, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { int8Units } from '#dist/backends/native/prepared/units.js';
import { plainKernels, vectorKernels } from '#dist/optimizers/kernels.js';
import {
  BINDING,
  INSTRUCTION_SETS,
  KERNEL,
  kernelSources,
  SOURCE_FOLDER,
} from '../../scripts/compile.js';
import { onBackend, registerAddon } from '../support/backends.js';
import { expectClose } from '../support/compare.js';
import { evaluate, kernelTable } from '../fixtures/kernel-table.js';
import { attentionCases, productCases } from '../fixtures/prepared-cases.js';
import { stepCase } from '../support/step-case.js';
import { cachedBuild, findProgram } from '../support/tools.js';

const THIS_FILE = fileURLToPath(import.meta.url);
const ARM_COMPILER = 'aarch64-linux-gnu-g++';
const HAS_TOOLS =
  process.arch === 'x64' && [ARM_COMPILER, 'qemu-aarch64', 'qemu-x86_64'].every(findProgram);
const compile = (compiler, ...args) => promisify(execFile)(compiler, args, { cwd: SOURCE_FOLDER });
const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);
const doubleOf = (number) => bytesOf(Float64Array.of(number));

/** An addon whose every call starts the program of one-call.cc. */
function addonOf([program, ...words]) {
  const call = (name, args) => {
    const input = args.flatMap((arg) =>
      ArrayBuffer.isView(arg) ? [doubleOf(arg.length), bytesOf(arg)] : [doubleOf(arg ?? -1)],
    );
    const output = execFileSync(program, [...words, name], {
      input: Buffer.concat(input),
      maxBuffer: Infinity,
    });
    let end = 0;
    const arrays = args.filter(ArrayBuffer.isView).map(bytesOf);
    const results = arrays.map((bytes) => [bytes, output.subarray(end, (end += bytes.length))]);
    // An array may be both an input and the output, so only what the kernel changed is written back.
    for (const [bytes, result] of results.filter(([before, after]) => !before.equals(after)))
      result.copy(bytes);
    return output.readDoubleLE(end);
  };
  return new Proxy(
    {},
    {
      get:
        (_, name) =>
        (...args) =>
          call(name, args),
    },
  );
}

// qemu has no AVX-512. Its vector width and tile are tested here, and its three intrinsics are not.
const WIDE = INSTRUCTION_SETS.avx512.filter((flag) => flag.startsWith('-D'));

describe('on other CPUs', () => {
  beforeEach(({ skip }) =>
    skip(!HAS_TOOLS, "on x86-64, install Debian's qemu-user and g++-aarch64-linux-gnu"),
  );

  describe.for([
    ['NEON under qemu', 'neon', ARM_COMPILER, INSTRUCTION_SETS.neon, ['qemu-aarch64']],
    [
      "AVX-512's 16 lanes on narrower instructions",
      'wide',
      'c++',
      [...WIDE, '-O1', '-Wno-psabi'],
      [],
    ],
  ])('%s', ([, backend, compiler, flags, emulator]) => {
    let addon;
    let oneCall;
    beforeAll(async () => {
      if (!HAS_TOOLS) return;
      const main = fileURLToPath(new URL('../fixtures/one-call.cc', import.meta.url));
      const built = await cachedBuild(backend, compiler, [main, THIS_FILE], async (folder) => {
        const [kernels, program] = [join(folder, 'kernels.o'), join(folder, 'one-call')];
        await compile(compiler, ...KERNEL, ...flags, '-c', ...kernelSources(), '-o', kernels);
        await compile(compiler, '-std=c++17', '-static', '-I.', main, kernels, '-o', program);
      });
      oneCall = join(built, 'one-call');
      addon = addonOf([...emulator, oneCall]);
      registerAddon(backend, addon);
    }, 300_000);

    test.for(kernelTable)('$name equals its plain definition', async (row) => {
      const expected = await onBackend('cpu', () => evaluate(row.op.plain, row));
      const actual = await onBackend(backend, () => evaluate(row.op, row));
      for (const key of Object.keys(expected)) expectClose(actual[key], expected[key], 2e-5, key);
    });

    const units = backend === 'neon' ? ['portable', 'neon', 'neon-dot'] : ['portable'];

    test.for(['float32', units.slice(-2)].flat())('prepared matrices are right with %s', (unit) => {
      for (const [name, run] of Object.entries(productCases)) {
        const { actual, expected } = run(addon, unit);
        expectClose(actual, expected, 2e-6, name);
      }
    });

    test.for(Object.keys(attentionCases))('%s is right', (name) => {
      const { actual, expected } = attentionCases[name](addon);
      expectClose(actual, expected, 2e-6);
    });

    test('offers the 8-bit units that the CPU has', () => {
      expect(int8Units(addon)).toEqual(units);
      if (backend !== 'neon') return;
      const withoutDotProducts = addonOf([...emulator, '-cpu', 'cortex-a53', oneCall]);
      expect(int8Units(withoutDotProducts)).toEqual(['portable', 'neon']);
    });

    test.for(['adam', 'packedAdam'])('%s equals its plain definition', (rule) => {
      const [actual, expected] = [vectorKernels(addon), plainKernels].map((kernels) => {
        const { arrays, settings } = stepCase(rule, 80);
        const gradientScale = 1 / Math.sqrt(kernels.sumOfSquares(arrays.gradient));
        kernels.applyStep(arrays, { ...settings, gradientScale });
        return arrays;
      });
      for (const name of Object.keys(expected))
        expectClose(actual[name], expected[name], 1e-5, name);
    });
  });

  // A build that fails is not kept, so it is tried again.
  test('the binding compiles for Arm', () =>
    cachedBuild('arm-binding', ARM_COMPILER, [THIS_FILE], async (folder) => {
      const args = [...BINDING, '-c', 'binding.cc', '-o', join(folder, 'binding.o')];
      expect((await compile(ARM_COMPILER, ...args)).stderr).toBe('');
    }));

  test.for([
    ['Nehalem', 'portable'],
    ['Haswell', 'avx2'],
  ])('an emulated %s chooses and runs the %s build', async ([cpu, expected]) => {
    const program = `
      import { nativeKernels } from '#dist/backends/native/addon.js';
      const { instructionSet, addon } = nativeKernels();
      console.log(instructionSet, addon.sumOfSquares(Float32Array.of(3, 4)));`;
    const { stdout } = await promisify(execFile)('qemu-x86_64', [
      '-cpu',
      cpu,
      process.execPath,
      '--input-type=module',
      '-e',
      program,
    ]);
    expect(stdout).toBe(`${expected} 25\n`);
  });
});
