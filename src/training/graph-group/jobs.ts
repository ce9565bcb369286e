import { sum } from '../../common/numbers.js';
import { deriveSeed } from '../../common/random.js';
import type { Batch } from '../../data/batch.js';

/** What one device computes between a fetch and a push. */
export type Job = { slice: unknown; seed: number; batch: number; lines: number[] }[];

/** The value of a `Loss`, or of several added up. */
export interface Cost {
  sum: number;
  count: number;
  labels: number;
}

export function totalCost(costs: Cost[]): Cost {
  const total = (key: keyof Cost): number => sum(costs.map((cost) => cost[key]));
  return { sum: total('sum'), count: total('count'), labels: total('labels') };
}

/** What a device reports of a gradient that it has pushed. */
export interface Push {
  /** The update that it went into, counted from the start of the group. */
  update: number;
  /** The updates between the weights that it was computed on and that one. */
  staleness: number;
  cost: Cost;
}

/** The corpus lines of the jobs whose cost is not finite. If only a gradient was not, those of all. */
export function suspectLines(pushes: { job: Job; cost: Cost }[]): number[] {
  const infinite = pushes.filter(({ cost }) => !Number.isFinite(cost.sum));
  const jobs = (infinite.length > 0 ? infinite : pushes).map(({ job }) => job);
  return jobs
    .flat()
    .flatMap(({ lines }) => lines)
    .toSorted((a, b) => a - b);
}

/**
 * Cuts the batches of one update into `count` jobs, each with a slice of every batch. Small batches
 * have fewer slices, which are dealt out in turn; if all are too few, there are fewer jobs.
 */
export function cutIntoJobs(
  batches: Batch[],
  count: number,
  updateSeed: number,
  firstBatch = 0,
): Job[] {
  const jobs: Job[] = [];
  let dealt = 0;
  for (const [b, batch] of batches.entries()) {
    for (const [s, slice] of batch.split(Math.min(count, batch.size)).entries()) {
      (jobs[dealt++ % count] ??= []).push({
        slice,
        seed: deriveSeed(updateSeed, b, s),
        batch: firstBatch + b,
        lines: batch.linesOf(slice),
      });
    }
  }
  return jobs;
}
