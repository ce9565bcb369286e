// The machine's facts, and whether it has a GPU.
import { existsSync } from 'node:fs';
import { availableParallelism, cpus, release, totalmem } from 'node:os';
import { messageOf } from '#dist/common/errors.js';
import { TORCH_PYTHON } from '../../bench/commands.js';
import { findNvcc } from '../cublas.js';
import type { Step, StepContext } from '../step.js';

const GPU_FACTS =
  'index,name,compute_cap,driver_version,memory.total,memory.used,clocks.max.sm,power.limit,compute_mode';
const TORCH_VERSION = 'import importlib.metadata as m; print("torch", m.version("torch"))';
/** It is there once NVIDIA's driver has been loaded. */
const DRIVER_DEVICE = '/dev/nvidiactl';

/** A tool that is missing is a fact too, and no failure. */
async function quote(context: StepContext, command: string[], shown = command): Promise<void> {
  const lines = await context.program(command).then(
    (output) => output.lines,
    (error) => messageOf(error).split('\n').slice(0, 1),
  );
  context.log('', `$ ${shown.join(' ')}`, ...lines.filter(Boolean));
}

async function findGpus(context: StepContext): Promise<void> {
  const { check } = context;
  try {
    check.gpus = JSON.parse((await context.script('build/bundle/probe.js', ['gpus'])).stdout);
  } finally {
    if (!context.hasGpu) check.report.note('No GPU was found, so this check ran on the CPU.');
  }
}

export const machine: Step = {
  title: 'Machine',
  async run(context) {
    const cpu = `${cpus()[0]?.model ?? 'An unknown CPU'}, ${availableParallelism()} cores`;
    context.log(
      `${cpu}, ${(totalmem() / 2 ** 30).toFixed(0)} GiB of memory`,
      `Linux ${release()}, Node ${process.version}`,
      ...Object.entries(process.env)
        .filter(([name]) => /^(CUDA_|GRAPHGROUP_|NVIDIA_TF32_|LD_LIBRARY_PATH$)/.test(name))
        .map(([name, value]) => `${name}=${value}`),
    );
    await Promise.all([
      findGpus(context),
      quote(context, ['nvidia-smi', `--query-gpu=${GPU_FACTS}`, '--format=csv']),
      quote(context, ['nvidia-smi', 'topo', '-m']),
      quote(context, ['getconf', 'GNU_LIBC_VERSION']),
      quote(context, [findNvcc() ?? 'nvcc', '--version']),
      quote(context, [process.env.CXX ?? 'c++', '-dumpfullversion']),
      quote(context, [TORCH_PYTHON, '-c', TORCH_VERSION], [TORCH_PYTHON, '(its PyTorch)']),
    ]);
    if (context.hasGpu) return context.check.gpus.map(({ name }) => name).join(', ');
    // Passing on the CPU would hide a driver that is broken.
    if (existsSync(DRIVER_DEVICE) && process.env.CUDA_VISIBLE_DEVICES === undefined) {
      throw new Error(
        `${DRIVER_DEVICE} exists, but nvidia-smi lists no GPU. To check the CPU alone, set CUDA_VISIBLE_DEVICES to nothing`,
      );
    }
    return cpu;
  },
};
