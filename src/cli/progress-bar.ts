import type { EventEmitter } from 'node:events';
import { launchedPlace } from '../mpi/launch.js';
import type { TrainerEvents, UpdateEvent } from '../training/events.js';
import type { TrainingOptions } from '../training/options/all.js';
import { Meter } from './meter.js';
import type { LoggingOptions } from './options.js';
import { StatusLine } from './status-line.js';

const REDRAW_MILLISECONDS = 200;

/** Whether a person is watching the log on a terminal. */
export function isWatched(options: LoggingOptions): boolean {
  const isTerminal = process.stderr.isTTY && process.env.TERM !== 'dumb';
  return isTerminal && !options.quiet && options['log-format'] !== 'json';
}

/** Keeps the meter at the bottom of the terminal. Returns what removes it, as `signal` does too. */
export function showMeter(meter: Meter, signal: AbortSignal): () => void {
  const line = new StatusLine((width) => meter.format(width));
  const timer = setInterval(() => line.draw(), REDRAW_MILLISECONDS).unref();

  function remove(): void {
    clearInterval(timer);
    process.off('exit', remove);
    line.close();
  }

  signal.addEventListener('abort', remove);
  process.on('exit', remove);
  return remove;
}

/** Runs `train`, under a progress bar if a person is watching. `signal` removes the bar. */
export async function withProgressBar<T>(
  events: EventEmitter<TrainerEvents>,
  options: TrainingOptions & LoggingOptions,
  signal: AbortSignal,
  train: () => Promise<T>,
): Promise<T> {
  if (!isWatched(options) || launchedPlace()) return train();
  const meter = new Meter(options['model-module'] ? 'examples' : 'words');
  const measure = (event: UpdateEvent): void => meter.add(event, performance.now() / 1000);
  const remove = showMeter(meter, signal);
  events.on('update', measure);
  try {
    return await train();
  } finally {
    events.off('update', measure);
    remove();
  }
}
