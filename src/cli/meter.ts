// The text of the progress bar.
import { formatTime, range, withCommas } from '../common/numbers.js';
import type { UpdateEvent } from '../training/events.js';

/** The age at which an update counts 1/e as much in the speed, and the same for the cost in updates. */
const SPEED_SECONDS = 10;
const COST_UPDATES = 20;

const PRIORITIES = 6;
const BAR_CELLS = { least: 8, most: 30 };

/** A quotient of two sums whose older terms fade. */
class RecentRatio {
  #numerator = 0;
  #denominator = 0;

  add(numerator: number, denominator: number, age: number): void {
    this.#numerator = this.#numerator * Math.exp(-age) + numerator;
    this.#denominator = this.#denominator * Math.exp(-age) + denominator;
  }

  get value(): number {
    return this.#numerator / this.#denominator;
  }
}

/** A step of work that is no training. `place` says how far it is. */
interface Step extends Pick<UpdateEvent, 'labels' | 'done'> {
  place: string;
}

export class Meter {
  readonly #cost = new RecentRatio();
  readonly #speed = new RecentRatio();
  #last?: (UpdateEvent | Step) & { seconds: number };
  /** Time left goes by what was done since this, since a resumed run did not start from nothing. */
  #origin?: { done: number; seconds: number };

  /** `labelName` is what the speed counts. */
  constructor(private readonly labelName: string) {}

  /** `seconds` is the time of the update, on any clock. */
  add(event: UpdateEvent | Step, seconds: number): void {
    const { labels, done } = event;
    if ('cost' in event && !event.skipped)
      this.#cost.add(event.cost * labels, labels, 1 / COST_UPDATES);
    if (this.#last) {
      const elapsed = seconds - this.#last.seconds;
      this.#speed.add(labels, elapsed, elapsed / SPEED_SECONDS);
    }
    if (done !== undefined) this.#origin ??= { done, seconds };
    this.#last = { ...event, seconds };
  }

  /** At most `width` characters. Where that is too few, the bar goes first, and then the least needed fields. */
  format(width: number): string {
    if (!this.#last) return '';
    const { done } = this.#last;
    const texts = range(PRIORITIES).map((least) => this.fields(least).join('  '));
    const text = texts.find(({ length }) => length <= width) ?? '';
    const cells = Math.min(BAR_CELLS.most, width - texts[0].length - 1);
    if (done === undefined || cells < BAR_CELLS.least) return text;
    return `${'█'.repeat(Math.floor(done * cells)).padEnd(cells, '░')} ${text}`;
  }

  /** The texts of the fields that have a value, and at least this priority. */
  fields(least = 0): string[] {
    const last = this.#last;
    if (!last) return [];
    const cost = this.#cost.value;
    const speed = this.#speed.value;
    const left = this.#secondsLeft();
    const fields = [
      { priority: 5, text: last.done !== undefined && `${Math.floor(last.done * 100)}%` },
      { priority: 0, text: 'epoch' in last && `Ep. ${last.epoch}` },
      { priority: 1, text: 'place' in last ? last.place : `Up. ${withCommas(last.update)}` },
      { priority: 4, text: Number.isFinite(cost) && `Cost ${cost.toPrecision(4)}` },
      { priority: 2, text: Number.isFinite(speed) && `${withCommas(speed)} ${this.labelName}/s` },
      { priority: 3, text: Number.isFinite(left) && `${formatTime(left)} left` },
    ];
    return fields.flatMap(({ priority, text }) => (text && priority >= least ? [text] : []));
  }

  /** Not finite until two updates have told how much is done. */
  #secondsLeft(): number {
    const last = this.#last;
    const origin = this.#origin;
    if (last?.done === undefined || !origin || last.done <= origin.done) return Number.NaN;
    return ((1 - last.done) * (last.seconds - origin.seconds)) / (last.done - origin.done);
  }
}
