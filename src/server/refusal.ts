/** For each reason, the status of an HTTP response and the code that closes a WebSocket. */
const CODES = {
  malformed: { status: 400, closeCode: 1007 },
  forbidden: { status: 403, closeCode: 1008 },
  'no such path': { status: 404, closeCode: 1008 },
  'wrong method': { status: 405, closeCode: 1008 },
  'too large': { status: 413, closeCode: 1009 },
  untranslatable: { status: 422, closeCode: 1008 },
  failed: { status: 500, closeCode: 1011 },
  busy: { status: 503, closeCode: 1013 },
  stopping: { status: 503, closeCode: 1001 },
};

/** Why a request gets no translation. The message may quote the request, so it goes to the client and never to the log. */
export class Refusal extends Error {
  readonly status: number;
  readonly closeCode: number;

  constructor(
    readonly reason: keyof typeof CODES,
    message: string,
  ) {
    super(message);
    this.status = CODES[reason].status;
    this.closeCode = CODES[reason].closeCode;
  }

  /** What a client is told of any error. The cause of a failure is not its business. */
  static from(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    return new Refusal('failed', 'The server could not translate this. Its log has the cause');
  }

  static stopping(): Refusal {
    return new Refusal('stopping', 'The server is stopping');
  }
}
