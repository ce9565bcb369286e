// Work that is spread over devices, and done again if a worker fails in it.
import type { Answered } from './replica.js';

/** A worker has failed, so the task is void. It can be run again once the worker is replaced. */
export class WorkerLost extends Error {}

/** As `Promise.all`, but nothing is still running when it rejects. Any other error comes before a lost worker. */
export async function allEnded<const T extends unknown[]>(
  promises: T,
): Promise<{ -readonly [I in keyof T]: Awaited<T[I]> }> {
  for (const result of await Promise.allSettled(promises as unknown[])) {
    if (result.status === 'rejected' && !(result.reason instanceof WorkerLost)) throw result.reason;
  }
  return Promise.all(promises);
}

/** Runs `work` from its start until no worker is lost in it. `recover` throws when that is hopeless. */
export async function withRecovery<T>(
  work: () => Promise<T>,
  recover: () => Promise<void>,
): Promise<T> {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof WorkerLost)) throw error;
    }
    await recover();
  }
}

/** `items.map(run)`, with each device taking the next item when it is free. */
export async function mapOnDevices<Device, Item, Result>(
  devices: Device[],
  items: Item[],
  run: (device: Device, item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const remaining = items.entries();
  await allEnded(
    devices.map(async (device) => {
      for (const [i, item] of remaining) results[i] = await run(device, item);
    }),
  );
  return results;
}

/** The answers in the order of their queries. `notify` is given the lines for the log. */
export function askDevices<Query, Answer>(
  devices: { answer(query: unknown): Promise<Answered> }[],
  queries: Query[],
  notify: (notice: string) => void,
  signal?: AbortSignal,
): Promise<Answer[]> {
  return mapOnDevices(devices, queries, async (device, query) => {
    signal?.throwIfAborted();
    const { answer, notices } = await device.answer(query);
    notices.forEach(notify);
    return answer as Answer;
  });
}
