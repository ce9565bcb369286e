// `lr-cooldown`: the rate falls in a line to zero over the last share of the run.
import type { Duration } from '../../config/duration.js';
import { completed, type Progress } from './progress.js';

/** What the cooldown leaves of the rate. */
export type Cooldown = (progress: Progress) => number;

/** What is known of the data before training. */
export interface DataExtent {
  /** Its examples, if they were counted. */
  size?: number;
  /** Whether it has only one epoch. */
  isStream?: boolean;
}

export function cooldownOf(share: number, limits: Duration[], data: DataExtent): Cooldown {
  if (share === 0) return () => 1;
  const ends = limits.filter(({ amount }) => amount > 0);
  if (ends.length === 0)
    throw new Error(
      'Option "lr-cooldown" needs to know when the run ends: give "after", such as 10e',
    );
  const beginsInFirstEpoch = data.isStream
    ? ends.every(({ unit }) => unit === 'e')
    : ends.some(({ amount, unit }) => unit === 'e' && amount * (1 - share) < 1);
  if (!data.size && beginsInFirstEpoch) {
    throw new Error(
      'Option "lr-cooldown" would begin within the first epoch, whose length is not known beforehand. ' +
        'Give "after" in updates, such as 5000u',
    );
  }
  return (progress) => {
    const done = completed(progress);
    done.e += progress['epoch-share'];
    const left = 1 - Math.max(...ends.map(({ amount, unit }) => done[unit] / amount));
    return Math.max(0, Math.min(1, left / share));
  };
}
