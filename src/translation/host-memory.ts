// The copies of the weights that using trained models keeps in the host's memory.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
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

/** At least this much: float16 and 8-bit weights grow as they are read. */
function weightBytes(path: string): number {
  const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return sizeOf(path);
  const sizes = (pattern: RegExp): number[] =>
    readdirSync(path).flatMap((name) => (pattern.test(name) ? sizeOf(join(path, name)) : []));
  // Shards add up, but of several other files only one is the model.
  const others = sizes(/^(?!lex\.).*(?<!\.optimizer)\.(npz|bin)(\.gz)?$/);
  return sum(sizes(/\.safetensors$/)) || (others.length > 0 ? Math.min(...others) : 0);
}

/**
 * `devices`, or fewer if `cpuThreads` leaves the number open and memory is short. Throws if the models
 * do not fit. Until `all` their bytes are known, it goes by the sizes of their files.
 */
export function devicesThatFit(
  paths: string[],
  { backend, gpus }: Pick<Hardware, 'backend' | 'gpus'>,
  { devices, cpuThreads }: { devices: number; cpuThreads: number },
  limit = memoryLimit(),
  all = sum(paths.map(weightBytes)),
): number {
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
  const needed = bytesWith(count, running);
  if (needed <= limit.withSwap) return count;
  const option = gpus.length > 0 ? 'the number of devices' : 'cpu-threads';
  const advice =
    bytesWith(1, running) <= limit.withSwap
      ? `Lower ${option} to ${devicesWithin(limit.withSwap, running)}`
      : `Give it more, or use ${paths.length > 1 ? 'fewer models' : 'a smaller model'}`;
  throw tooLittleMemory(`Loading ${paths.join(', ')}`, needed, limit, advice);
}
