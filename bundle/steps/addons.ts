// Makes sure that the compiled kernels load here, and compiles them again if they do not.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CUDA_ADDON } from '#dist/backends/cuda/addon.js';
import { messageOf } from '#dist/common/errors.js';
import { cublasNeededBy } from '../cublas.js';
import { inRoot } from '../paths.js';
import type { Step, StepContext } from '../step.js';

/** A probe that hangs must leave time for the compiler. */
const PROBE_MILLISECONDS = 40_000;

async function loads(context: StepContext, backend: 'native' | 'cuda'): Promise<boolean> {
  const deadline = Math.min(context.deadline, performance.now() + PROBE_MILLISECONDS);
  try {
    await context.script('build/bundle/probe.js', [backend], { deadline });
    context.log(`The ${backend} addon loads.`);
    return true;
  } catch (error) {
    context.log(`The ${backend} addon does not load: ${messageOf(error)}`);
    return false;
  }
}

async function findCublas(context: StepContext): Promise<void> {
  const major = cublasNeededBy(CUDA_ADDON);
  if (!major) return;
  context.check.cublas = '';
  const folder = (await context.script('build/bundle/print-cublas.js')).stdout.trim();
  context.check.cublas = folder;
  context.log(folder ? `cuBLAS ${major} is in ${folder}` : `cuBLAS ${major} was not found.`);
}

async function compile(context: StepContext, script: string, args: string[]): Promise<string[]> {
  const { lines } = await context.script(script, args);
  context.log(...lines.slice(-20));
  return lines;
}

/** Resolves to whether the addon was compiled here. */
async function prepareNative(context: StepContext): Promise<boolean> {
  const isUsable = await loads(context, 'native');
  if (isUsable && !context.check.forcesRebuild) return false;
  // While this file is there, the script compiles nothing unless a source has changed.
  if (!isUsable) await rm(inRoot('build/fingerprint'), { force: true });
  const said = await compile(context, 'scripts/build-native.js', ['--required']);
  if (said.length === 0) return false;
  if (!(await loads(context, 'native'))) throw new Error('The native addon does not load');
  return true;
}

/** Resolves to whether the addon was compiled here. Without a GPU it can be compiled, but not tried. */
async function prepareCuda(context: StepContext): Promise<boolean> {
  const isUsable = async (): Promise<boolean> => {
    await findCublas(context);
    return !context.hasGpu || loads(context, 'cuda');
  };
  // This comes first even on request, so that if the compiler fails, later steps have their cuBLAS.
  if ((await isUsable()) && !context.check.forcesRebuild) return false;
  await compile(context, 'build/bundle/rebuild-cuda.js', [join(context.folder, 'toolkit')]);
  if (!(await isUsable())) throw new Error('The cuda addon does not load, though compiled here');
  return true;
}

export const addons: Step = {
  title: 'Addons',
  async run(context) {
    const origin = (isRebuilt: boolean): string => (isRebuilt ? 'compiled here' : 'prebuilt');
    const native = origin(await prepareNative(context));
    const cuda = origin(await prepareCuda(context));
    return `native: ${native}; cuda: ${cuda}${context.hasGpu ? '' : ', and not tried'}`;
  },
};
