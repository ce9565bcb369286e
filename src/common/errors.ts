export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The same failure, with a message that begins by saying where it happened. */
export function inContext(context: string, error: unknown): Error {
  return new Error(`${context}: ${messageOf(error)}`, { cause: error });
}
