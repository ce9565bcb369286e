import { unlessAborted } from '../common/signals.js';

/** Without a value, `failure` says what went wrong. */
export type Measurement = { metric: string } & ({ value: number } | { failure: unknown });

/** Node takes a longer delay than this for one millisecond. */
const LONGEST_DELAY_MILLISECONDS = 2 ** 31 - 1;

/**
 * Has a user's script or hook give a score. It is given up, and the signal that `score` gets is aborted,
 * at `signal`, after `timeoutSeconds` unless that is 0, or when the process has nothing left that could
 * settle its promise.
 */
export async function measureWith(
  metric: string,
  score: (signal: AbortSignal) => number | Promise<number>,
  signal: AbortSignal,
  timeoutSeconds: number,
): Promise<Measurement> {
  const givingUp = new AbortController();
  const giveUp = (why: string): void => givingUp.abort(new Error(why));
  const onIdle = (): void => giveUp('its promise can never be settled');
  const onTimeout = (): void => giveUp(`it has passed valid-timeout, ${timeoutSeconds} s`);
  const delay = Math.min(1000 * timeoutSeconds, LONGEST_DELAY_MILLISECONDS);
  const timer = delay > 0 ? setTimeout(onTimeout, delay).unref() : undefined;
  process.on('beforeExit', onIdle);
  try {
    signal.throwIfAborted();
    const either = AbortSignal.any([signal, givingUp.signal]);
    const value = await unlessAborted(score(either), either);
    if (!Number.isFinite(value))
      throw new Error(`it returned ${String(value)}, which is no finite number`);
    return { metric, value };
  } catch (failure) {
    return { metric, failure };
  } finally {
    clearTimeout(timer);
    process.off('beforeExit', onIdle);
  }
}
