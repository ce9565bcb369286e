import { AsyncLocalStorage } from 'node:async_hooks';

/** How long a hook that has stopped the run may still take to give its score. */
const GRACE_MILLISECONDS = 3000;

/**
 * Says when validation is cut short. A stop from outside does that at once, since a hook may answer its
 * signal with a partial score. A hook that stops the run itself has judged the model, and its score counts.
 */
export class ValidationCutoff {
  private readonly cutting = new AbortController();
  readonly signal: AbortSignal = this.cutting.signal;
  private readonly insideHook = new AsyncLocalStorage<boolean>();
  private grace?: NodeJS.Timeout;

  constructor(private readonly stop: AbortSignal) {
    if (stop.aborted) this.cut();
    const onStop = (): void => {
      if (this.insideHook.getStore()) this.grace = setTimeout(() => this.cut(), GRACE_MILLISECONDS);
      else this.cut();
    };
    stop.addEventListener('abort', onStop, { signal: this.signal });
  }

  /** Calls a hook's own code. */
  callHook<T>(hook: () => T): T {
    return this.insideHook.run(true, hook);
  }

  hookEnded(): void {
    clearTimeout(this.grace);
    // While it is enabled, every promise of this thread is slower.
    this.insideHook.disable();
  }

  /** No validation begins after a stop, wherever that came from. */
  validationBegins(): void {
    if (this.stop.aborted) this.cut();
  }

  cut(): void {
    this.cutting.abort();
  }
}
