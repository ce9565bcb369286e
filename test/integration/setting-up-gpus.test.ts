// The setup scripts and the list of GPUs, on stand-ins for NVIDIA's and conda's programs.
import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findGpus } from '#dist/backends/gpus.js';
import { tensorflowEnvironment } from '#dist/backends/tensorflow/installation.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { TWO, withGpus } from '../support/listed-gpus.js';

// As on a distribution whose own compiler and headers are newer than the toolkit.
const NVCC = `
known="75 80 86 89 90 100 120"
grep -q cuda-version=12 "$RECORD/installed" && known="60 70 $known"
[ "$1" = --list-gpu-arch ] && exec printf 'compute_%s\\n' $known
[ -x "$2" ] || { echo 'exception specification is incompatible' >&2; exit 1; }
for wanted in $(echo "$*" | grep -oP '(?<=arch=compute_)\\d+'); do
  echo " $known " | grep -q " $wanted " || { echo 'Unsupported gpu architecture' >&2; exit 1; }
done
echo "$*" > "$RECORD/compiled"
for output; do :; done
touch "$output"`;

// It has only what it is asked for, and a CUDA build of TensorFlow only where there seems to be a driver.
const MICROMAMBA = `
prefix=$5
echo "$*" > "$RECORD/installed"
mkdir -p "$prefix/bin" "$prefix/lib"
for package; do
  case $package in
    cuda-nvcc-impl) cp "$RECORD/nvcc" "$prefix/bin" ;;
    gxx_impl*) cp "$RECORD/c++" "$prefix/bin/$(uname -m)-conda-linux-gnu-g++" ;;
    libtensorflow*=cuda*) nvidia-smi || [ -n "$CONDA_OVERRIDE_CUDA" ] || exit 1 ;;
    "$LACKING") ;;
    libcublas*) touch "$prefix/lib/libcublas.so" "$prefix/lib/libcublasLt.so.12" ;;
    lib*) touch "$prefix/lib/$package.so.12" ;;
    cuda-cudart | cudnn) touch "$prefix/lib/lib\${package#cuda-}.so.12" ;;
  esac
done`;

function setUp(script, { driver, gpus = [], args = [], env = {} } = {}) {
  const folder = scratch();
  const programs = {
    'nvidia-smi': driver
      ? `case $1 in '') echo "| CUDA Version: ${driver} |" ;; *compute_cap) printf '%s\\n' ${gpus.join(' ')} ;; esac`
      : 'exit 9',
    nvcc: NVCC,
    micromamba: MICROMAMBA,
    ldd: 'echo "libcuda.so.1 => not found"; echo "$UNLINKED"',
    npm: 'mkdir -p node_modules/@tensorflow/tfjs-node-gpu/binding',
    'c++': '',
  };
  for (const [name, text] of Object.entries(programs)) {
    folder.write(name, `#!/bin/sh\n${text}\n`);
    chmodSync(folder.at(name), 0o755);
  }
  const path = fileURLToPath(new URL(`../../scripts/${script}.js`, import.meta.url));
  const { status, stderr } = spawnSync(process.execPath, [path, ...args], {
    encoding: 'utf8',
    env: {
      PATH: `${folder.path}:${process.env.PATH}`,
      RECORD: folder.path,
      GRAPHGROUP_CUDA_DIR: folder.at('cuda'),
      GRAPHGROUP_TENSORFLOW_DIR: folder.at('tensorflow'),
      ...env,
    },
  });
  return { status, stderr, read: (name) => folder.read(name) };
}

describe.runIf(process.platform === 'linux')('setup:cuda', () => {
  test.for([
    ['an H100', { driver: '13.0', gpus: ['9.0'] }, '13.0', 'sm_80 sm_90 compute_90'],
    ['an older driver', { driver: '12.4', gpus: ['8.6'] }, '12.9', 'sm_80 sm_86 sm_90 compute_90'],
    [
      'a V100 and an A100',
      { driver: '13.0', gpus: ['7.0', '8.0'] },
      '12.9',
      'sm_70 sm_80 sm_90 compute_90',
    ],
    ['Blackwell', { driver: '13.1', gpus: ['12.0'] }, '13.0', 'sm_80 sm_90 sm_120 compute_120'],
    [
      'a GPU after the toolkit',
      { driver: '14.0', gpus: ['15.0'] },
      '13.0',
      'sm_80 sm_90 compute_90',
    ],
    ['no driver', {}, '12.9', 'sm_75 sm_80 sm_90 compute_90'],
  ])('builds for %s, with a compiler and headers of its own', ([, machine, version, code]) => {
    const { status, stderr, read } = setUp('setup-cuda', machine);
    expect(status, stderr).toBe(0);
    expect(read('installed')).toMatch(new RegExp(`cuda-version=${version} .* sysroot_\\S+=2.28`));
    expect(
      read('compiled')
        .match(/sm_\d+|(?<=,)compute_\d+/g)
        .join(' '),
    ).toBe(code);
    expect(stderr.includes('finds no driver')).toBe(!machine.driver);
  });

  test('takes a version that is named, and says which GPU that leaves out', () => {
    const env = { GRAPHGROUP_CUDA_VERSION: '13.0' };
    const { status, stderr } = setUp('setup-cuda', { driver: '13.0', gpus: ['7.0', '8.0'], env });
    expect([status, stderr]).toEqual([0, expect.stringMatching(/cannot compile for sm_70/)]);
  });

  test('installs nothing for a driver that could not run it', () => {
    const { status, stderr, read } = setUp('setup-cuda', { driver: '11.8', gpus: ['8.0'] });
    expect([status, stderr]).toEqual([1, expect.stringMatching(/driver 525 or a later/)]);
    expect(() => read('installed')).toThrow(/ENOENT/);
  });
});

describe.runIf(process.platform === 'linux')('setup:tensorflow -- cuda', () => {
  test.for([
    [{}, 0, /Done/],
    [{ LACKING: 'libcusolver' }, 1, /lacks libcusolver.so\./],
    [{ UNLINKED: 'libnccl.so.2 => not found' }, 1, /lacks libnccl.so.2\./],
  ])('needs no driver, and is done only with every library: %j', ([env, expected, words]) => {
    const { status, stderr } = setUp('setup-tensorflow', { args: ['cuda'], env });
    expect([status, stderr]).toEqual([expected, expect.stringMatching(words)]);
  });
});

test("TensorFlow's sums on a GPU have a fixed order only where a run promises that", () => {
  const gpu = { id: 'GPU-aa' };
  expect(tensorflowEnvironment(gpu, true).TF_DETERMINISTIC_OPS).toBe('1');
  expect(tensorflowEnvironment(gpu, false).TF_DETERMINISTIC_OPS).toBeUndefined();
});

describe('the list of GPUs', () => {
  function found(lines, visible) {
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('PATH', withGpus(...lines)[1].PATH);
    vi.stubEnv('CUDA_VISIBLE_DEVICES', visible);
    return findGpus();
  }

  test('has no warning in it, and has a size for a GPU that shares the memory of the host', () => {
    const gpus = found(['WARNING: infoROM is corrupted', '0, GPU-aa, [N/A], NVIDIA GB10']);
    expect(gpus).toMatchObject([{ name: 'NVIDIA GB10' }]);
    expect(gpus[0].megabytes).toBeGreaterThan(100);
  });

  test('ends where CUDA stops reading CUDA_VISIBLE_DEVICES', () =>
    expect(found(TWO, '1,-1,0')).toMatchObject([{ index: 0, name: 'Second' }]));

  test('lacks a MIG partition, and says so', async () => {
    const [folder, listed] = withGpus(...TWO);
    const env = { ...listed, CUDA_VISIBLE_DEVICES: 'MIG-aa', GRAPHGROUP_TENSORFLOW_DIR: '/absent' };
    const cause = /names a MIG partition/;
    await expectRefusal(folder, 'train -c small.yml --cpu-threads 0 -d 0', cause, { env });
    expect((await graphgroup(folder, 'doctor', { env })).stdout).toMatch(cause);
  });
});
