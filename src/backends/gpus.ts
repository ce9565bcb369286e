import { spawnSync } from 'node:child_process';
import { memoryLimit } from '../system/memory.js';

export interface Gpu {
  /** Its number in `--devices`. */
  index: number;
  /** What `CUDA_VISIBLE_DEVICES` must be for a process to see this one alone. */
  id: string;
  name: string;
  megabytes: number;
}

export function describeGpu({ index, name }: Gpu): string {
  return `GPU ${index} (${name})`;
}

function listGpus(): Gpu[] {
  const query = ['--query-gpu=index,uuid,memory.total,name', '--format=csv,noheader,nounits'];
  // It may print warnings between the rows, and fail for one GPU after it has listed the others.
  const output = spawnSync('nvidia-smi', query, { encoding: 'utf8' }).stdout ?? '';
  const rows = [...output.matchAll(/^(\d+), (GPU-\S+), ([^,]*), (.*)$/gm)];
  return rows.map(([, index, id, total, name]) => ({
    index: Number(index),
    id,
    name,
    // A GPU that shares the host's memory has no number here.
    megabytes: Number(total) || Math.floor(memoryLimit().memory / 2 ** 20),
  }));
}

function visibleEntries(): string[] | undefined {
  return process.env.CUDA_VISIBLE_DEVICES?.split(',').map((part) => part.trim());
}

/** The GPUs that this process may use, in the order that `--devices` numbers them. */
export function findGpus(): Gpu[] {
  const all = listGpus();
  // Each entry is an index, or the start of a UUID.
  const named = (entry: string): Gpu | undefined =>
    all.find(
      ({ index, id }) =>
        entry === String(index) || (entry.startsWith('GPU-') && id.startsWith(entry)),
    );
  const visible = visibleEntries()?.map(named) ?? all;
  // CUDA reads no further than the first entry that names no GPU.
  const end = [...visible, undefined].indexOf(undefined);
  return (visible.slice(0, end) as Gpu[]).map((gpu, index) => ({ ...gpu, index }));
}

/** Why `findGpus` gives only so many. */
export function whyNoMoreGpus(found: number): string {
  const entries = visibleEntries();
  if (entries?.some((entry) => entry.startsWith('MIG-')))
    return 'CUDA_VISIBLE_DEVICES names a MIG partition, and graphgroup needs whole GPUs';
  const count = `nvidia-smi finds ${found || 'none'}`;
  return entries ? `${count} within CUDA_VISIBLE_DEVICES="${entries}"` : count;
}
