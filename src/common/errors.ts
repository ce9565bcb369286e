export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** As much of some input as a message has room for. */
export function excerpt(text: string): string {
  return text.length > 200 ? `${text.slice(0, 200)}...` : text;
}

/** The same failure, with a message that begins by saying where it happened. */
export function inContext(context: string, error: unknown): Error {
  return new Error(`${context}: ${messageOf(error)}`, { cause: error });
}

/** The first MPI rank's failure, as another rank learns of it. The first has reported it already. */
export class RelayedError extends Error {}

/** The first few of a list that may be long. */
export function someOf(items: string[], most = 8): string {
  const rest = items.length > most ? ` and ${items.length - most} more` : '';
  return `${items.slice(0, most).join(' ')}${rest}`;
}
