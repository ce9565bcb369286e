// When `lr-decay` lowers the learning rate.
import type { Values } from '../../config/option.js';
import type { rateDecayOptions } from '../options/schedule.js';
import type { Progress } from './progress.js';

type Options = Values<typeof rateDecayOptions>;

/** What has just happened: an epoch began, an update was counted, or validation stalled once more. */
export type Occasion = 'epoch' | 'batches' | 'stalled';

export function checkRateDecay(options: Options): void {
  const strategy = options['lr-decay-strategy'];
  const needed = strategy.split('+').length;
  if (options['lr-decay'] === 0 || options['lr-decay-start'].length >= needed) return;
  throw new Error(`The strategy ${strategy} needs ${needed} values in "lr-decay-start"`);
}

export function decaysOn(occasion: Occasion, progress: Progress, options: Options): boolean {
  const [main, other] = options['lr-decay-strategy'].split('+');
  if (options['lr-decay'] === 0 || main !== occasion) return false;
  const [start, otherStart] = options['lr-decay-start'];
  const reached = (value: number, least: number): boolean => least > 0 && value >= least;
  if (main === 'stalled') return start > 0 && progress.stalled % start === 0;
  if (main === 'batches') {
    return (
      reached(progress.batches, start) &&
      (progress.batches - start) % options['lr-decay-freq'] === 0
    );
  }
  const otherCount = other === 'batches' ? progress.batches : progress['stalled-max'];
  return (
    reached(progress.epochs, start) || (other !== undefined && reached(otherCount, otherStart))
  );
}
