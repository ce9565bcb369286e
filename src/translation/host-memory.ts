// The copies of the weights that using trained models keeps in the host's memory.
import { statSync } from 'node:fs';
import type { Hardware } from '../backends/choose.js';
import { pastLimit } from '../common/limits.js';
import { sum } from '../common/numbers.js';
import {
  bytesWith,
  devicesWithin,
  devicesWithRoom,
  memoryLimit,
  tooLittleMemory,
} from '../system/memory.js';

/** Node garbles a longer message to a process. */
const MOST_SENT_BYTES = 2 ** 31 - 2 ** 20;

/**
 * `devices`, or fewer if `cpuThreads` leaves the number open and memory is short. Throws if the models
 * do not fit. It goes by the sizes of their files, so that none has to be read first.
 */
export function devicesThatFit(
  paths: string[],
  { backend, gpus }: Pick<Hardware, 'backend' | 'gpus'>,
  { devices, cpuThreads }: { devices: number; cpuThreads: number },
  limit = memoryLimit(),
): number {
  const sizes = paths.map((path) => statSync(path, { throwIfNoEntry: false })?.size ?? 0);
  const all = sum(sizes);
  if (backend === 'tensorflow' && all > MOST_SENT_BYTES) {
    const subject = `For the tensorflow backend, ${paths.join(', ')} is`;
    throw pastLimit(subject, MOST_SENT_BYTES, 'bytes. Use the cuda or native backend');
  }
  // Threads share one copy, but each TensorFlow process is sent its own.
  const running = { shared: all, perDevice: backend === 'tensorflow' ? all : 0 };
  const isChosen = gpus.length > 0 || cpuThreads > 0;
  const count = isChosen
    ? devices
    : devicesWithRoom(devices, limit.memory, running, running.perDevice);
  // While a model is loaded, its file's arrays lie beside their copy and the models before it.
  const loading = Math.max(...sizes.map((size, i) => size + sum(sizes.slice(0, i + 1))));
  const needed = Math.max(loading, bytesWith(count, running));
  if (needed <= limit.withSwap) return count;
  const option = gpus.length > 0 ? 'the number of devices' : 'cpu-threads';
  const advice =
    loading <= limit.withSwap && bytesWith(1, running) <= limit.withSwap
      ? `Lower ${option} to ${devicesWithin(limit.withSwap, running)}`
      : `Give it more, or use ${paths.length > 1 ? 'fewer models' : 'a smaller model'}`;
  throw tooLittleMemory(`Loading ${paths.join(', ')}`, needed, limit, advice);
}
