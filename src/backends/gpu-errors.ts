// The failures of a GPU that are known by their words in native/cuda/stream.cc.
import { messageOf } from '../common/errors.js';
import { scriptCommand } from '../common/scripts.js';

export const CUDA_REMEDY = `Check the driver, or build for this machine: ${scriptCommand('setup-cuda')}`;

/** Whether CUDA refuses all further work in this process, on any thread. */
export function isLastingFault(error: unknown): boolean {
  return messageOf(error).includes('CUDA cannot go on in this process');
}
