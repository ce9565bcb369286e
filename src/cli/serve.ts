import type { Logger } from 'pino';
import type { Resolved } from '../config/resolve.js';
import type { servingOptions } from '../server/options.js';
import { serve } from '../server/serve.js';
import { untilSignal } from './signals.js';

/** `graphgroup serve`. A signal is a server's normal end, so its exit status is 0. */
export function runServer(
  options: Resolved<typeof servingOptions>,
  logger: Logger,
): Promise<number> {
  const work = async (signal: AbortSignal): Promise<{ interrupted: boolean }> => {
    await serve(options, logger, signal);
    return { interrupted: false };
  };
  return untilSignal({ sigterm: 'save-and-exit' }, logger, work, 'answering the open requests');
}
