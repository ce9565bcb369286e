// Turns a trainer's events into TensorBoard's curves.
import type { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import { messageOf } from '../../common/errors.js';
import { sum } from '../../common/numbers.js';
import type { TrainerEvents, UpdateEvent, ValidationEvent } from '../events.js';
import { EventFile } from './event-file.js';

/** Points thin out as a run goes on. They fall on the same updates in all runs, so that runs compare. */
function isPointDue(update: number): boolean {
  return update % (update <= 100 ? 1 : update <= 10_000 ? 10 : 100) === 0;
}

class Curves {
  #file?: EventFile;
  #hasFailed = false;
  /** The updates since the last point, each with the time since the one before it, if that is known. */
  #updates: (UpdateEvent & { seconds?: number })[] = [];
  #lastUpdateAt?: number;

  constructor(
    private readonly folder: string,
    private readonly logger: Logger,
  ) {}

  readonly addUpdate = (event: UpdateEvent): void => {
    this.#attempt(() => this.#open(event.update));
    const now = performance.now();
    const seconds = this.#lastUpdateAt && (now - this.#lastUpdateAt) / 1000;
    this.#lastUpdateAt = now;
    if (!event.skipped) this.#updates.push({ ...event, seconds });
    if (isPointDue(event.update)) this.addPoint();
  };

  readonly addValidation = ({ metric, value, update }: ValidationEvent): void => {
    // If a resumed run begins with a validation, that is of the checkpoint's update, which was not lost.
    this.#attempt(() => this.#open(update + 1).addScalars(update, { [`valid/${metric}`]: value }));
  };

  readonly addPoint = (): void => {
    const updates = this.#updates.splice(0);
    const last = updates.at(-1);
    if (!last) return;
    const mean = (name: 'cost' | 'gradientNorm' | 'staleness'): number =>
      sum(updates.map((each) => each[name] * each.labels)) /
      sum(updates.map((each) => each.labels));
    const timed = updates.filter(({ seconds }) => seconds !== undefined);
    const speed = sum(timed.map((each) => each.labels)) / sum(timed.map((each) => each.seconds!));
    this.#attempt(() =>
      this.#file!.addScalars(last.update, {
        'train/cost': mean('cost'),
        'train/rate': last.rate,
        'train/gradient-norm': mean('gradientNorm'),
        'train/staleness': mean('staleness'),
        ...(Number.isFinite(speed) && { 'train/labels-per-second': speed }),
      }),
    );
  };

  close(): void {
    this.addPoint();
    try {
      this.#file?.close();
    } catch (error) {
      this.#fail(error);
    }
  }

  /** The file is made at the first event, so a start that trains nothing purges nothing. */
  #open(firstNewUpdate: number): EventFile {
    if (!this.#file) {
      this.#file = new EventFile(this.folder);
      this.#file.start(firstNewUpdate);
    }
    return this.#file;
  }

  /** A failed write may leave half a record, after which readers would see nothing, so it is the last. */
  #attempt(write: () => void): void {
    try {
      if (!this.#hasFailed) write();
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    const problem = `Cannot write TensorBoard's events to ${this.folder}: ${messageOf(error)}`;
    if (!this.#hasFailed) this.logger.warn(`${problem}. Training goes on without them`);
    this.#hasFailed = true;
  }
}

/** Runs `train`, and writes the trainer's events to `folder` if that is not empty text. */
export async function withTensorBoard<T>(
  folder: string,
  trainer: EventEmitter<TrainerEvents>,
  logger: Logger,
  train: () => Promise<T>,
): Promise<T> {
  if (!folder) return train();
  const curves = new Curves(folder, logger);
  const { addUpdate, addValidation, addPoint } = curves;
  // With a point at each checkpoint, the curves of a run that resumes it leave no update out.
  trainer.on('update', addUpdate).on('validation', addValidation).on('checkpoint', addPoint);
  try {
    return await train();
  } finally {
    trainer.off('update', addUpdate).off('validation', addValidation).off('checkpoint', addPoint);
    curves.close();
  }
}
