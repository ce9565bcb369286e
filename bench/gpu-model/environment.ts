import { execFileSync } from 'node:child_process';
import { delimiter } from 'node:path';

/** Builds the counting addon unless it is current, and returns the environment of a process that uses it. */
export function countingEnvironment(build: 'traced' | 'plain'): NodeJS.ProcessEnv {
  const folder = execFileSync(process.execPath, ['bench/gpu-model/build.js', build], {
    encoding: 'utf8',
  }).trim();
  const { CUDA_VISIBLE_DEVICES: _, ...inherited } = process.env;
  return {
    ...inherited,
    GRAPHGROUP_CUDA_DIR: folder,
    PATH: `${folder}${delimiter}${process.env.PATH}`,
    EMULATED_GPUS: '1',
    EMULATED_GPU_MEGABYTES: '81920',
  };
}
