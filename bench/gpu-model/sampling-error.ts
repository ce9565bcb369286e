// `npm run bench -- gpu-model-error`: the bytes that a sample of blocks gives, beside those of all blocks.
import type { TrainerOptions } from '#dist/index.js';
import { totalOf, totalsByKernel } from './estimate.js';
import { countOurs, prepare, SAMPLE_SIZE } from './measure.js';

/** Small enough for the emulation to run every block, and large enough that most launches have hundreds. */
const WORKLOAD = { vocabulary: 4000, words: 2000, batches: 2 };
const SHALLOW: TrainerOptions = { 'enc-depth': 1, 'dec-depth': 1, shuffle: 'none' };

export async function reportSamplingError(folder: string): Promise<void> {
  const options = { ...prepare(folder, WORKLOAD), ...SHALLOW };
  function bytesByKernel(sampleSize: number): Map<string, number> {
    const { launches } = countOurs(folder, { options, sampleSize, warmUp: 0, updates: 1 });
    const kernels = launches.filter(({ kind }) => kind === 'kernel');
    const totals = [...totalsByKernel(kernels, 1), ['All kernels', totalOf(kernels, 1)] as const];
    return new Map(totals.map(([name, { bytes }]) => [name, bytes]));
  }
  const sampled = bytesByKernel(SAMPLE_SIZE);
  const rows = [...bytesByKernel(Number.MAX_SAFE_INTEGER)].map(([name, exact]) => [
    name,
    {
      'MB, all blocks': Number((exact / 1e6).toFixed(2)),
      [`MB, from ${SAMPLE_SIZE} blocks`]: Number((sampled.get(name)! / 1e6).toFixed(2)),
      'error, %': Number((100 * (sampled.get(name)! / exact - 1)).toFixed(1)),
    },
  ]);
  console.table(Object.fromEntries(rows));
}
