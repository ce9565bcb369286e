// When `lr-decay` lowers the learning rate.
import { choice, count, flag, list, real, type Values } from '../config/option.js';
import type { Progress } from './progress.js';

export const rateDecayOptions = {
  'lr-decay': real(0, 'Multiply the rate by this whenever the strategy says so. 0 never does'),
  'lr-decay-strategy': choice(
    ['epoch', 'batches', 'stalled', 'epoch+batches', 'epoch+stalled'],
    'epoch+stalled',
    'Decay at each epoch, every lr-decay-freq updates, or at every so many stalls. Those with + decay at each epoch once either count is reached',
  ),
  'lr-decay-start': list(
    count(0, "The count at which each of the strategy's parts begins"),
    [10, 1],
    2,
  ),
  'lr-decay-freq': count(50_000, 'Updates between two decays, for the strategy batches'),
  'lr-decay-reset-optimizer': flag(false, 'At each decay, forget past gradients'),
  'lr-decay-repeat-warmup': flag(false, 'At each decay, warm up again'),
  'lr-warmup-cycle': flag(false, 'Start the warm-up again whenever it ends'),
  'lr-warmup-at-reload': flag(false, 'Warm up again on resuming'),
};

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
