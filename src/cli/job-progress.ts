// How far a translation job is: a bar on a terminal, and otherwise a line in the log now and then.
import { addAbortSignal } from 'node:stream';
import type { Logger } from 'pino';
import { withCommas } from '../common/numbers.js';
import { textFile } from '../io/text-file.js';
import { Meter } from './meter.js';
import type { LoggingOptions } from './options.js';
import { isWatched, showMeter } from './progress-bar.js';

/** The wait for a line of the log doubles from the first to the most. */
const LOG_SECONDS = { first: 10, most: 300 };

/** A text with no line feed may end its lines with carriage returns. */
async function countLines(path: string, signal: AbortSignal): Promise<number> {
  const counts = { '\n': 0, '\r': 0 };
  let last = '\n';
  const chunks: AsyncIterable<Buffer> = addAbortSignal(signal, textFile(path, 2 ** 20).open());
  for await (const chunk of chunks) {
    for (const end of ['\n', '\r'] as const) {
      const byte = end.charCodeAt(0);
      for (let at = 0; (at = chunk.indexOf(byte, at) + 1) > 0;) counts[end]++;
    }
    last = chunk.toString('latin1', chunk.length - 1) || last;
  }
  return (counts['\n'] || counts['\r']) + (last in counts ? 0 : 1);
}

/** Runs `work`, which says how many lines of `input` are done. `signal` removes the bar. */
export async function withJobProgress(
  input: string,
  options: LoggingOptions,
  logger: Logger,
  signal: AbortSignal,
  work: (onProgress: (lines: number, newWords: number) => void) => Promise<void>,
): Promise<void> {
  const meter = new Meter('words');
  const counting = new AbortController();
  let total: number | undefined;
  // The job need not wait for the count, and will itself say what is wrong with the file.
  countLines(input, counting.signal).then(
    (count) => (total = count),
    () => {},
  );
  const hasBar = isWatched(options);
  const removeBar = hasBar ? showMeter(meter, signal) : undefined;
  let wait = LOG_SECONDS.first;
  let loggedAt = performance.now() / 1000;

  function onProgress(lines: number, labels: number): void {
    const seconds = performance.now() / 1000;
    const place = `Line ${withCommas(lines)}${total ? ` of ${withCommas(total)}` : ''}`;
    meter.add({ place, labels, done: total && Math.min(1, lines / total) }, seconds);
    if ((hasBar && !options.log) || seconds - loggedAt < wait) return;
    loggedAt = seconds;
    wait = Math.min(2 * wait, LOG_SECONDS.most);
    logger.info(meter.fields().join(' : '));
  }

  try {
    await work(onProgress);
  } finally {
    counting.abort();
    removeBar?.();
  }
}
