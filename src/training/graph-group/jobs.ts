import { deriveSeed } from '../../common/random.js';
import type { Batch } from '../../data/batch.js';
import type { Cost, SeededSlice } from '../../replicas/replica.js';
import type { SliceOrigin } from '../schedule/coverage.js';

/** What one device computes between a fetch and a push. */
export type Job = (SeededSlice & SliceOrigin)[];

/** A gradient that is in an update's accumulator. */
export interface Push {
  job: Job;
  cost: Cost;
  staleness: number;
}

/** The corpus lines of the jobs whose cost is not finite. If only a gradient was not, those of all. */
export function suspectLines(pushes: Push[]): number[] {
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
  leastExamples = 1,
): Job[] {
  const jobs: Job[] = [];
  let dealt = 0;
  for (const [b, batch] of batches.entries()) {
    const parts = Math.min(count, Math.max(1, Math.floor(batch.size / leastExamples)));
    for (const [s, slice] of batch.split(parts).entries()) {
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
