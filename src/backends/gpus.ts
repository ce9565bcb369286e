import { spawnSync } from 'node:child_process';

export interface Gpu {
  /** What `CUDA_VISIBLE_DEVICES` must be for a process to see this one alone. */
  id: string;
  name: string;
  megabytes: number;
}

/** The GPUs that this process may use, in the order that `--devices` numbers them. */
export function findGpus(): Gpu[] {
  const query = ['--query-gpu=index,uuid,memory.total,name', '--format=csv,noheader,nounits'];
  const { stdout, status } = spawnSync('nvidia-smi', query, { encoding: 'utf8' });
  const rows = status === 0 ? stdout.trim().split('\n').filter(Boolean) : [];
  const all = rows.map((row) => {
    const [index, id, megabytes, ...name] = row.split(', ');
    return { index, gpu: { id, name: name.join(', '), megabytes: Number(megabytes) } };
  });
  const visible = process.env.CUDA_VISIBLE_DEVICES?.split(',').map((part) => part.trim());
  if (!visible) return all.map(({ gpu }) => gpu);
  // Each entry is an index, or the start of a UUID.
  return visible.flatMap(
    (entry) =>
      all.find(
        ({ index, gpu }) =>
          entry === index || (entry.startsWith('GPU-') && gpu.id.startsWith(entry)),
      )?.gpu ?? [],
  );
}
