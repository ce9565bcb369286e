// The module that each thread of a ThreadPool starts with. Piscina would try `require` on the real one,
// drop its error, and then fail in `import` with one that names no cause.
import { workerData } from 'node:worker_threads';
import { restoreLongArrays, type WithLongArrays } from './long-arrays.js';
import { invoke } from './remote.js';
import { buffersToTransfer } from './transfer.js';

restoreLongArrays(workerData);
const tasks: Promise<object> = import(process.argv[2]);
// An idle thread sleeps, so the module must be loaded before it is one. Each call reports a failure.
await Promise.allSettled([tasks]);

export default async function run(
  call: WithLongArrays<{ name: string; args: unknown[] }>,
): Promise<unknown> {
  restoreLongArrays(call);
  const result = await invoke(await tasks, call.name, call.args);
  const buffers = buffersToTransfer(result);
  if (buffers.length === 0) return result;
  // Only the threads that move arrays need to load this.
  const { move, transferableSymbol, valueSymbol } = await import('piscina');
  return move({ [transferableSymbol]: buffers, [valueSymbol]: result } as never);
}
