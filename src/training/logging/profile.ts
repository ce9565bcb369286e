import { sum } from '../../common/numbers.js';
import type { Tallies, Tally } from '../../common/stopwatch.js';

/** What is timed beside the kernels. */
export const Phase = {
  /** Of the time for a gradient, what is not in a kernel that is timed itself. */
  graph: 'tfjs and JavaScript',
  fetch: 'fetch',
  push: 'push',
  /** These three are not on the devices' threads. */
  optimizer: 'optimizer',
  data: 'data',
  exchange: 'exchange with other ranks',
};

/** A table of where the devices' time went. `deviceSeconds` is the wall time times the devices. */
export function formatProfile(tallies: Tallies, deviceSeconds: number, updates: number): string[] {
  const phases = Object.values(Phase);
  const total = (names: string[]): Tally => ({
    seconds: sum(names.map((name) => tallies[name]?.seconds ?? 0)),
    flops: sum(names.map((name) => tallies[name]?.flops ?? 0)),
  });
  const row = (name: string, { seconds, flops } = total([name])): string => {
    const cells = [
      ((1000 * seconds) / updates).toFixed(2),
      `${((100 * seconds) / deviceSeconds).toFixed(1)}%`,
      flops > 0 ? (flops / seconds / 1e9).toFixed(1) : '',
    ];
    return `${name.padEnd(28)}${cells.map((cell) => cell.padStart(11)).join('')}`.trimEnd();
  };

  const kernels = Object.keys(tallies)
    .filter((name) => !phases.includes(name))
    .toSorted((a, b) => tallies[b].seconds - tallies[a].seconds);
  const onDevices = [...kernels, Phase.graph, Phase.fetch, Phase.push];
  const elsewhere = [Phase.optimizer, Phase.data];
  if (Phase.exchange in tallies) elsewhere.push(Phase.exchange);
  const measured = total(onDevices);
  return [
    `${`Over ${updates} updates`.padEnd(28)}  ms/update      share    GFLOP/s`,
    ...onDevices.map((name) => row(name)),
    row('waiting', { seconds: deviceSeconds - measured.seconds, flops: 0 }),
    row('total', { seconds: deviceSeconds, flops: measured.flops }),
    'On other threads, mostly while a device waits:',
    ...elsewhere.map((name) => row(name)),
    row('fetch, push and optimizer', total([Phase.fetch, Phase.push, Phase.optimizer])),
  ];
}
