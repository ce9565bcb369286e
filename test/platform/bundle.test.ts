// The GPU bundle as its users get it: away from the clone, in a folder with a space, and with no Node.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, beforeEach, describe, expect, inject, test } from 'vitest';
import { CUDA_ADDON, CUDA_FOLDER } from '#dist/backends/cuda/addon.js';
import { VERSION } from '#dist/common/version.js';
import { layOutBundle } from '../../scripts/bundle-contents.js';
import { scratch } from '../support/files.js';

const SCRIPT = fileURLToPath(new URL('../../scripts/bundle-gpu.js', import.meta.url));
const CAN_BUNDLE = process.platform === 'linux' && process.arch === 'x64' && existsSync(CUDA_ADDON);
const emulation = inject('cudaEmulation');

let home, bundle, tools;

/** Links to every program on the PATH, but for Node's and a GPU's. */
function linkTools(folder) {
  mkdirSync(folder);
  const left = new Set(['node', 'nodejs', 'npm', 'npx', 'nvidia-smi', 'nvcc']);
  for (const from of process.env.PATH.split(delimiter).filter((each) =>
    /^\/(usr\/)?bin$/.test(each),
  )) {
    for (const name of readdirSync(from).filter((each) => !left.has(each))) {
      symlinkSync(join(from, name), join(folder, name));
      left.add(name);
    }
  }
}

beforeEach(({ skip }) => skip(!CAN_BUNDLE, 'on x86-64 Linux, run "npm run setup:cuda"'));

beforeAll(() => {
  if (!CAN_BUNDLE) return;
  home = mkdtempSync(join(tmpdir(), 'graphgroup bundle-'));
  tools = join(home, 'tools');
  linkTools(tools);
  bundle = join(home, 'laid out');
  layOutBundle(bundle, CUDA_ADDON);
});

afterAll(() => home && rmSync(home, { recursive: true }));

/** The programs in `folder` come first on the PATH. No Python has PyTorch, and no real GPU is seen. */
function environment(folder, more) {
  const PATH = [folder.path, tools].join(delimiter);
  return { PATH, TMPDIR: folder.path, TORCH_PYTHON: '/absent', CUDA_VISIBLE_DEVICES: '', ...more };
}

function onEmulation(folder) {
  symlinkSync(join(emulation, 'nvidia-smi'), folder.at('nvidia-smi'));
  return { GRAPHGROUP_CUDA_DIR: emulation, CUDA_VISIBLE_DEVICES: undefined };
}

function addProgram(folder, name, script) {
  writeFileSync(folder.at(name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

/** The result of each step, from the report's table. */
function resultsIn(report) {
  const rows = [...report.matchAll(/^\| (.+?) \| (.+?) \| \d+ \|/gm)];
  return Object.fromEntries(rows.map(([, step, result]) => [step, result]));
}

async function check(folder, flags, { env, from = bundle } = {}) {
  const args = ['--report', 'new folder/report.md', ...flags.split(' ').filter(Boolean)];
  const options = { cwd: folder.path, env: environment(folder, env) };
  const status = await new Promise((resolve) =>
    execFile(join(from, 'check'), args, options, (error) => resolve(error?.code ?? 0)),
  );
  const report = folder.read('new folder/report.md');
  return { status, report, results: resultsIn(report) };
}

/** A process that has ended may wait a while to be reaped. */
function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

test('the launcher runs through a link, with the bundled Node, whose licence is there', () => {
  const folder = scratch();
  symlinkSync(join(bundle, 'graphgroup'), folder.at('graphgroup'));
  const options = { env: environment(folder), encoding: 'utf8' };
  expect(execFileSync(folder.at('graphgroup'), ['--version'], options)).toContain(VERSION);
  expect(readFileSync(join(bundle, 'node/LICENSE'), 'utf8')).toMatch(/^Node\.js is licensed/);
});

test("cuBLAS is found in PyTorch's wheels, in the version that the addon needs", () => {
  // No machine has these versions, so none of its own is found first.
  const folder = scratch({ 'cuda.node': '\0libcublas.so.98\0' });
  for (const [wheel, major] of Object.entries({ cu98: 99, cublas: 98 })) {
    mkdirSync(folder.at(`nvidia/${wheel}/lib`), { recursive: true });
    for (const name of ['libcublas', 'libcublasLt'])
      folder.write(`nvidia/${wheel}/lib/${name}.so.${major}`, '');
  }
  addProgram(folder, 'python', `echo /absent; echo "${folder.path}"`);
  const env = environment(folder, { GRAPHGROUP_CUDA_DIR: folder.path, TORCH_PYTHON: 'python' });
  const script = join(bundle, 'build/bundle/print-cublas.js');
  expect(execFileSync(process.execPath, [script], { env, encoding: 'utf8' })).toBe(
    `${folder.at('nvidia/cublas/lib')}\n`,
  );
});

test('without a GPU the check runs on the CPU, says so, and leaves only its report', async () => {
  const folder = scratch();
  const { status, report, results } = await check(folder, '--quick --only marian demo speed');
  expect(status, report).toBe(0);
  expect(report).toMatch(/No GPU was found, so this check ran on the CPU/);
  expect(report).toMatch(/^passed +postnorm-adam on native > costs and weights/m);
  expect(results).toMatchObject({
    Demo: 'passed',
    "graphgroup's speed in float32": 'passed',
    "PyTorch's speed in float32": 'skipped',
  });
  expect(readdirSync(folder.path)).toEqual(['new folder']);
});

describe('a program that hangs', () => {
  function withHangingDriver() {
    const folder = scratch();
    addProgram(folder, 'nvidia-smi', `echo $$ >>"${folder.at('pids')}"; exec sleep 1000`);
    return folder;
  }

  async function expectNoneLeft(folder) {
    const pids = folder.read('pids').trim().split('\n');
    await expect.poll(() => pids.filter(isRunning), { timeout: 30_000 }).toEqual([]);
  }

  test('is stopped, and the check goes on and fails', async () => {
    const folder = withHangingDriver();
    const { status, report, results } = await check(folder, '--seconds 30 --only training');
    expect(status).toBe(1);
    expect(report).toMatch(/probe\.js was stopped after \d+ s/);
    expect(results).toEqual({ Machine: 'FAILED', Addons: 'passed', 'Training on GPUs': 'skipped' });
    await expectNoneLeft(folder);
  });

  test('shows in the report meanwhile, and ends with the check at a signal', async () => {
    const folder = withHangingDriver();
    const child = spawn(join(bundle, 'check'), { cwd: folder.path, env: environment(folder) });
    const closed = once(child, 'close');
    await expect.poll(() => existsSync(folder.at('pids')), { timeout: 60_000 }).toBe(true);
    const results = resultsIn(folder.read('graphgroup-report.md'));
    child.kill('SIGTERM');
    expect(results).toMatchObject({ Machine: 'running', Demo: 'not run' });
    expect(await closed).toEqual([1, null]);
    expect(folder.read('graphgroup-report.md')).toMatch(/stopped by SIGTERM/);
    await expectNoneLeft(folder);
  });
});

describe('on the emulated GPUs', () => {
  beforeEach(({ skip }) => skip(!emulation, 'the emulated GPUs need g++'));

  test('an addon that does not load is compiled again, and a failure of that is reported', async () => {
    const folder = scratch({ 'cuda.node': 'damaged' });
    addProgram(folder, 'nvcc', 'echo "release 98.0, V98.0.1"');
    const env = { ...onEmulation(folder), GRAPHGROUP_CUDA_DIR: folder.path };
    const { status, report, results } = await check(folder, '--quick --only profile', { env });
    expect(status).toBe(1);
    expect(report).toMatch(/The cuda addon does not load[^]*nvcc needs cuBLAS 98 with its headers/);
    expect(results).toEqual({ Machine: 'passed', Addons: 'FAILED', 'Profile by kernel': 'FAILED' });
  });

  test('every step passes', { tags: ['long'] }, async () => {
    const folder = scratch();
    const env = onEmulation(folder);
    const { status, report, results } = await check(folder, '--quick --seconds 1100', { env });
    expect(status, report).toBe(0);
    expect(report).not.toMatch(/No GPU was found/);
    expect(report).toMatch(/^passed +cuda at the precision bfloat16/m);
    expect(report).toMatch(/Backend: cuda .*bfloat16/);
    const notPassed = Object.keys(results).filter((step) => results[step] !== 'passed');
    expect(notPassed).toEqual(["PyTorch's speed in bfloat16", "PyTorch's speed in float32"]);
  });
});

test(
  'the archive is at most 40 MiB, rebuilds its kernels and passes',
  { tags: ['long'] },
  async ({ skip }) => {
    const toolkit = join(CUDA_FOLDER, 'conda');
    skip(!existsSync(toolkit), 'run "npm run setup:cuda" without CUDA_HOME');
    const archive = join(home, 'bundle.tar.xz');
    execFileSync(process.execPath, [SCRIPT, archive], {
      env: { ...process.env, CUDA_HOME: toolkit },
      stdio: 'pipe',
    });
    expect(statSync(archive).size).toBeLessThanOrEqual(40 * 2 ** 20);
    execFileSync('tar', ['-xf', archive, '-C', home]);
    const from = join(home, 'graphgroup-gpu');
    const addon = join(from, 'build/cuda/cuda.node');
    rmSync(addon);

    const env = { CUDA_HOME: toolkit };
    const { status, report } = await check(scratch(), '--rebuild --seconds 1000', { env, from });
    expect(status, report).toBe(0);
    expect(readFileSync(addon, 'latin1')).toMatch(/libcublas\.so\.\d+/);
  },
);
