// Questions that call into the driver or an addon. Those can hang or crash, so they get a process.
//   gpus     prints the GPUs as JSON
//   native   fails unless the CPU's addon loads
//   cuda     fails unless the cuda addon loads, and has code for the first GPU
import { findGpus } from '#dist/backends/gpus.js';
import { messageOf } from '#dist/common/errors.js';

async function launchKernel(backend: 'native' | 'cuda'): Promise<void> {
  const { activateBackend } = await import('#dist/backends/activate.js');
  const { whatIsMissing } = await import('#dist/backends/choose.js');
  const { tf } = await import('#dist/backends/tf.js');
  const gpus = backend === 'cuda' ? findGpus() : [];
  const missing = whatIsMissing(backend, gpus);
  if (missing) throw new Error(missing);
  await activateBackend({ backend, gpu: gpus[0] });
  tf.add(tf.tensor1d([1]), tf.tensor1d([2])).dataSync();
}

const question = process.argv[2] as 'gpus' | 'native' | 'cuda';
try {
  if (question === 'gpus') console.log(JSON.stringify(findGpus()));
  else await launchKernel(question);
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
