import { whatIsMissing } from '../choose.js';

/** For a model whose training needs a kernel that the cuda backend would leave to JavaScript. */
export function missingKernel(kernelName: string): Error {
  const missing = whatIsMissing('tensorflow');
  return new Error(
    `The cuda backend has no kernel for this model's use of ${kernelName}, and in JavaScript it would be far too slow. ` +
      'To train on the CPU, give --backend auto --cpu-threads N. ' +
      `To train on a GPU, give --backend tensorflow with --devices${missing ? `. But ${missing}` : ''}`,
  );
}
