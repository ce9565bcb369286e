/** Tells items that their signal was aborted. A signal gets one listener, since Node warns of more than ten. */
export class AbortListeners<Item> {
  private readonly bySignal = new Map<AbortSignal, Set<Item>>();

  constructor(private readonly onAbort: (item: Item, reason: unknown) => void) {}

  add(signal: AbortSignal, item: Item): void {
    this.bySignal.set(signal, (this.bySignal.get(signal) ?? new Set<Item>()).add(item));
    signal.addEventListener('abort', this.listener);
  }

  delete(signal: AbortSignal, item: Item): void {
    const items = this.bySignal.get(signal);
    items?.delete(item);
    if (items?.size) return;
    this.bySignal.delete(signal);
    signal.removeEventListener('abort', this.listener);
  }

  private readonly listener = (event: Event): void => {
    const signal = event.target as AbortSignal;
    for (const item of this.bySignal.get(signal) ?? []) this.onAbort(item, signal.reason);
  };
}
