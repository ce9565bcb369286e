// One connection, of either protocol: the order of its replies, and the limits on a client that does not read them.
import type { Duplex } from 'node:stream';
import { LIMITS } from '../common/limits.js';
import { unlessAborted } from '../common/signals.js';
import { Turns } from '../common/turns.js';

/** About what a waiting reply holds beside its text. */
const REPLY_OVERHEAD_BYTES = 256;

export interface Reply {
  bytes: number;
  /** Calls `done` once the system has taken the reply. */
  send(done: () => void): void;
}

export class Client {
  private readonly leaving = new AbortController();
  private readonly turns = new Turns();
  /** Of the replies that are ready and wait for their turn. */
  private unsentBytes = 0;
  private repliesOwed = 0;

  constructor(
    private readonly socket: Duplex,
    private readonly timeoutMilliseconds: number,
  ) {
    socket.once('close', () => this.leave());
  }

  /** Aborted once no reply can reach the client. */
  get left(): AbortSignal {
    return this.leaving.signal;
  }

  /** While a reply is being sent, whether another is to follow it. */
  get awaitsMore(): boolean {
    return this.repliesOwed > 0;
  }

  /** Drops the client's work. */
  leave(): void {
    this.leaving.abort();
  }

  /** Sends a reply after all that were promised before it. `coming` must not reject. */
  reply(coming: Reply | Promise<Reply>): void {
    this.repliesOwed++;
    const ready = Promise.resolve(coming).then((reply) => {
      if (this.unsentBytes > LIMITS.unreadReplyBytes) this.disconnect();
      this.unsentBytes += reply.bytes + REPLY_OVERHEAD_BYTES;
      return reply;
    });
    void this.turns.take(async () => {
      const reply = await ready;
      this.repliesOwed--;
      this.unsentBytes -= reply.bytes + REPLY_OVERHEAD_BYTES;
      if (this.left.aborted) return;
      const timer = this.deadline();
      try {
        await unlessAborted(new Promise<void>((done) => reply.send(done)), this.left);
      } finally {
        clearTimeout(timer);
      }
    });
  }

  /** Resolves when the replies promised so far are sent, or the client has left. */
  answered(): Promise<void> {
    return this.turns.settled();
  }

  /** A timer that disconnects the client, unless it is cleared within client-timeout. */
  deadline(): NodeJS.Timeout {
    return setTimeout(() => this.disconnect(), this.timeoutMilliseconds);
  }

  disconnect(): void {
    this.leave();
    this.socket.destroy();
  }
}
