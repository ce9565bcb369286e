import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { CUDA_FOLDER } from '#dist/backends/cuda/addon.js';
import { CUDA_SOURCE_FOLDER, filesOf, oneUnit } from '../../scripts/compile.js';
import { cachedBuild } from '../support/tools.js';

const TOOLS = join(process.env.CUDA_HOME ?? join(CUDA_FOLDER, 'conda'), 'bin');
const NVCC = join(TOOLS, 'nvcc');

/** The toolkit's own C++ compiler, if it has one. */
function hostCompiler() {
  const own = readdirSync(TOOLS).find((name) => name.endsWith('-linux-gnu-g++'));
  return own ? join(TOOLS, own) : 'c++';
}

/** What ptxas says of each kernel. It is kept until a source changes. */
async function resourceReport(architecture) {
  const inputs = [fileURLToPath(import.meta.url), ...filesOf(CUDA_SOURCE_FOLDER)];
  const folder = await cachedBuild(architecture, NVCC, inputs, async (output) => {
    // prettier-ignore
    const { stderr } = await promisify(execFile)(NVCC, ['-ccbin', hostCompiler(), '-DGG_CUDA', '-std=c++17', '-O3',
      '--extended-lambda', `-arch=${architecture}`, '-Xptxas=-v', '-cubin', ...oneUnit(CUDA_SOURCE_FOLDER, '.cu'),
      '-o', join(output, 'kernels.cubin')]);
    writeFileSync(join(output, 'report'), stderr);
  });
  return readFileSync(join(folder, 'report'), 'utf8');
}

async function expectNoSpills(architecture, { skip }) {
  skip(!existsSync(NVCC), 'it needs nvcc: run "npm run setup:cuda"');
  const report = await resourceReport(architecture);
  const kernels = [
    ...report.matchAll(
      /Function properties for (\S+)\s+(\d+) bytes stack frame, (\d+) bytes spill/g,
    ),
  ];
  expect(kernels.some(([, name]) => name.includes('attendBackward'))).toBe(true);
  // An array that is indexed at run time is in the stack frame, which is as slow as a spill.
  const slow = kernels
    .filter(([, , stack, spilled]) => stack > 0 || spilled > 0)
    .map(([, name]) => name);
  expect(slow).toEqual([]);
}

test('no kernel spills registers on sm_90', (context) => expectNoSpills('sm_90', context));

test('no kernel spills registers on sm_80', { tags: ['long'] }, (context) =>
  expectNoSpills('sm_80', context),
);
