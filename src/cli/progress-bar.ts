import type { EventEmitter } from 'node:events';
import { launchedPlace } from '../mpi/launch.js';
import type { TrainerEvents, UpdateEvent } from '../training/events.js';
import type { TrainingOptions } from '../training/options/all.js';
import { Meter } from './meter.js';
import type { LoggingOptions } from './options.js';
import { StatusLine } from './status-line.js';

const REDRAW_MILLISECONDS = 200;

/** Runs `train`, under a progress bar if a person is watching. `signal` removes the bar. */
export async function withProgressBar<T>(
  events: EventEmitter<TrainerEvents>,
  options: TrainingOptions & LoggingOptions,
  signal: AbortSignal,
  train: () => Promise<T>,
): Promise<T> {
  const isTerminal = process.stderr.isTTY && process.env.TERM !== 'dumb';
  if (!isTerminal || launchedPlace() || options.quiet || options['log-format'] === 'json')
    return train();

  const meter = new Meter(options['model-module'] ? 'examples' : 'words');
  const line = new StatusLine((width) => meter.format(width));
  const measure = (event: UpdateEvent): void => meter.add(event, performance.now() / 1000);
  const timer = setInterval(() => line.draw(), REDRAW_MILLISECONDS).unref();

  function remove(): void {
    clearInterval(timer);
    events.off('update', measure);
    process.off('exit', remove);
    line.close();
  }

  events.on('update', measure);
  signal.addEventListener('abort', remove);
  process.on('exit', remove);
  try {
    return await train();
  } finally {
    remove();
  }
}
