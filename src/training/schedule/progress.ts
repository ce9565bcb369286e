// The scheduler's state, under the names of Marian's model.npz.progress.yml.
import { z } from 'zod';
import { parseDuration } from '../../config/duration.js';
import type { Clock } from './learning-rate.js';

const number = (fallback = 0) => z.coerce.number().default(fallback);
const text = (fallback = '') => z.string().default(fallback);

const validatorState = z.object({ 'last-best': z.coerce.number(), stalled: number() });

export const progressSchema = z.object({
  /** The epoch in progress, from 1. */
  epochs: number(1),
  /** Updates. */
  batches: number(),
  /** Mini-batches and sentences of this epoch so far. A resumed run skips that many sentences. */
  'batches-epoch': number(),
  samples: number(),
  'labels-total': number(),
  'prev-labels-total': number(),
  'prev-batches': number(),
  'prev-epochs': number(),
  stalled: number(),
  'stalled-max': number(),
  /** The first metric. */
  validator: text(),
  validators: z.preprocess((value) => value ?? {}, z.record(z.string(), validatorState)),
  /** Whether the next update starts the optimizer afresh. */
  reset: z.stringbool().default(false),
  eta: number(),
  /** All decays by `lr-decay` so far, multiplied. */
  'eta-factor': number(1),
  'warmup-start': z.string().refine(parseDuration).default('0u'),
  // Sums since the last log line.
  'cost-sum': number(),
  'cost-count': number(),
  'disp-updates': number(),
  'disp-samples': number(),
  'disp-words': number(),
  // Running statistics. The log shows the first, and Marian's dynamic-gradient-scaling needs the rest.
  'gradient-norm-avg': number(),
  'gradient-norm-var': number(),
  'log-gradient-norm-avg': number(),
  'log-gradient-norm-var': number(),
  // The state of Marian's random generators, which graphgroup only passes on.
  'seed-batch': text(),
  'seed-corpus': text(),
  /** graphgroup's own: all of a run's randomness derives from it. Marian's files have none. */
  seed: number(),
  /** Also its own. Which sentences of this epoch are trained, in the corpus's words. */
  position: text(),
  /** The examples of the last whole epoch. */
  'epoch-size': number(),
  /** How much of this epoch is trained, from 0 to 1. It stays 0 where the epoch's length is not known. */
  'epoch-share': number(),
  /** What `lr-cooldown` has left of `eta`. */
  'eta-cooldown': number(1),
  /** Whether the run has been given a later end after it had cooled down. */
  extended: z.stringbool().default(false),
  /** Whether these weights are still to be validated. */
  'validation-due': z.stringbool().default(false),
  /** The update whose weights were validated last. */
  'validated-at': number(),
  /** For each metric, a checksum of what it measures, and the update at which that last changed. */
  'validation-basis': z
    .record(z.string(), z.object({ checksum: z.coerce.number(), since: number() }))
    .default(() => ({})),
  /** For each metric, where it had its best value, and whether that model was saved. */
  'validation-best': z
    .record(z.string(), z.object({ update: number(), epoch: number(), kept: z.stringbool() }))
    .default(() => ({})),
  /** For each metric, the score of a pretrained model before the first update, on the present basis. */
  'validation-start': z.record(z.string(), z.coerce.number()).default(() => ({})),
});

export type Progress = z.infer<typeof progressSchema>;

export function freshProgress(): Progress {
  return progressSchema.parse({ validators: {} });
}

/** As in Marian, the epoch in progress counts. */
export function clockOf(progress: Progress): Clock {
  return { u: progress.batches, t: progress['labels-total'], e: progress.epochs };
}

/** How much is finished, in each unit. */
export function completed(progress: Progress): Clock {
  return { ...clockOf(progress), e: progress.epochs - 1 };
}

/** The epoch that the last update belongs to. Between two epochs, `epochs` counts the next already. */
export function epochOfWeights({ epochs, samples }: Progress): number {
  return samples === 0 ? Math.max(1, epochs - 1) : epochs;
}
