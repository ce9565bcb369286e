import { chmodSync } from 'node:fs';
import { smallRun } from './small-run.js';

/** A folder, and an environment whose nvidia-smi lists these lines. */
export function withGpus(...lines) {
  const folder = smallRun();
  folder.write('nvidia-smi', `#!/bin/sh\n${lines.map((line) => `echo "${line}"\n`).join('')}`);
  chmodSync(folder.at('nvidia-smi'), 0o755);
  return [folder, { PATH: `${folder.path}:${process.env.PATH}`, GRAPHGROUP_CUDA_DIR: '/absent' }];
}

export const TWO = ['0, GPU-aa, 40960, First', '1, GPU-bb, 81920, Second'];
