import { type Duration, durationOf, type Unit } from '../../config/duration.js';
import type { LearningRateOptions } from '../../optimizers/options.js';

/** How far training has come, in each unit. */
export type Clock = Record<Unit, number>;

/** The rate as a function of the clock, and of when the warm-up last began. */
export type RateSchedule = (now: Clock, warmupStart?: Duration) => number;

export function rateSchedule(options: LearningRateOptions): RateSchedule {
  const warmup = durationOf(options['lr-warmup']);
  const [decay = durationOf('0'), decayStart = decay] =
    options['lr-decay-inv-sqrt'].map(durationOf);
  if (decayStart.amount > 0 && decayStart.unit !== decay.unit) {
    throw new Error('Both values of "lr-decay-inv-sqrt" must have the same unit');
  }
  const { 'lr-warmup-start-rate': first, 'learn-rate': peak } = options;

  return (now, warmupStart) => {
    // A start in another unit is that of an earlier run's warm-up.
    const start = warmupStart?.unit === warmup.unit ? warmupStart.amount : 0;
    const warmupDone = warmup.amount
      ? Math.max(0, Math.min(1, (now[warmup.unit] - start) / warmup.amount))
      : 1;
    const decaying = decay.amount ? now[decay.unit] - decayStart.amount : 0;
    const factor = decaying > 0 ? Math.sqrt(decay.amount / (decay.amount + decaying)) : 1;
    return (first + (peak - first) * warmupDone) * factor;
  };
}

/** For a rate that a user's code sets. It is kept as a multiple of `learn-rate`. */
export function requireRate(rate: number, learnRate: number): void {
  if (!Number.isFinite(rate) || rate < 0)
    throw new Error(`A learning rate must be a number that is not negative, not ${rate}`);
  if (rate > 0 && learnRate === 0)
    throw new Error('A run that starts with the rate 0 keeps it. Start with a rate above 0');
}
