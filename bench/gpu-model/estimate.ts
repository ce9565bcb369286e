// From counts to an estimate of the time on an H100. docs/gpu-estimate.md says what it leaves out.
import { sum } from '#dist/common/numbers.js';
import type { Launch } from './counter.js';

export const H100 = {
  bytesPerSecond: 3e12,
  flopPerSecond: 790e12,
  /** Between the host and the GPU: PCIe 5 in one direction. */
  busBytesPerSecond: 50e9,
  /** Assumed: the GPU's pause between two launches that are already queued. */
  launchSeconds: 2e-6,
};

/** Assumed: the host's time inside CUDA's driver or cuBLAS for each launch. */
export const DRIVER_SECONDS = 5e-6;

export interface Total {
  launches: number;
  bytes: number;
  flop: number;
  /** An estimate. */
  seconds: number;
}

export function estimateSeconds({ kind, bytes, flop }: Launch): number {
  const bandwidth = kind === 'transfer' ? H100.busBytesPerSecond : H100.bytesPerSecond;
  return H100.launchSeconds + Math.max(bytes / bandwidth, flop / H100.flopPerSecond);
}

/** The mean for each of the updates that made these launches. */
export function totalOf(launches: Launch[], updates: number): Total {
  const mean = (valueOf: (launch: Launch) => number): number =>
    sum(launches.map(valueOf)) / updates;
  return {
    launches: launches.length / updates,
    bytes: mean(({ bytes }) => bytes),
    flop: mean(({ flop }) => flop),
    seconds: mean(estimateSeconds),
  };
}

/** The same for each name and kind, the slowest first. */
export function totalsByKernel(launches: Launch[], updates: number): [string, Total][] {
  const labelOf = ({ name, kind }: Launch): string =>
    kind === 'kernel' ? name : `${name} (${kind})`;
  return [...new Set(launches.map(labelOf))]
    .map((label): [string, Total] => {
      const own = launches.filter((launch) => labelOf(launch) === label);
      return [label, totalOf(own, updates)];
    })
    .toSorted(([, a], [, b]) => b.seconds - a.seconds);
}
