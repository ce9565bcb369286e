// The cores that this process may use, and pinning threads to them.
import { availableParallelism } from 'node:os';
import { range } from '../common/numbers.js';
import { nativeBuild } from './addon.js';
import { groupSettings } from './control-groups.js';

/** The cores' worth of time that the process's control group and those above it allow. */
export function cpuQuota(root = '/'): number {
  const files = { v1: ['cpu.cfs_quota_us', 'cpu.cfs_period_us'], v2: ['cpu.max'] };
  const settings = groupSettings('cpu', files, root);
  return Math.min(...settings.map(([quota, period]) => (quota > 0 ? quota / period : Infinity)));
}

/** Node 20 counts the cores that a process may run on, but not a container's limit on their time. */
export function usableCores(): number {
  return Math.max(1, Math.min(availableParallelism(), Math.round(cpuQuota())));
}

/** The numbers of the cores that this thread may run on. None where the system does not say. */
export function allowedCores(): number[] {
  const mask = new Int32Array(1024);
  nativeBuild().addon?.getAffinity(mask);
  return range(mask.length).filter((core) => mask[core]);
}

/** Lets this thread run only on these cores. With none, nothing changes. */
export function pinThread(cores: number[]): void {
  if (cores.length > 0) nativeBuild().addon!.setAffinity(Int32Array.from(cores));
}

/** For each thread, the cores that it may run on. */
export interface Placement {
  devices: number[][];
  optimizers: number[][];
}

/**
 * Gives each device a core of `wanted`, or of all for `auto`, in turn. Optimizer threads get those
 * left over. If none is, they may use any device's, since which device waits for them varies.
 */
export function placeThreads(
  wanted: string[],
  devices: number,
  optimizers: number,
  allowed = allowedCores(),
): Placement {
  if (wanted.length > 0 && allowed.length === 0) {
    throw new Error('Option "cpu-affinity" needs Linux and the native kernels');
  }
  const cores = wanted.includes('auto') ? allowed : wanted.map(Number);
  const barred = cores.find((core) => !allowed.includes(core));
  if (barred !== undefined) {
    throw new Error(
      `Option "cpu-affinity" names core ${barred}, but this process may use only ${allowed.join(' ')}`,
    );
  }
  const spare = cores.slice(devices);
  return {
    devices: range(devices).map((i) => (cores.length > 0 ? [cores[i % cores.length]] : [])),
    optimizers: range(optimizers).map((i) => (spare.length >= optimizers ? [spare[i]] : cores)),
  };
}
