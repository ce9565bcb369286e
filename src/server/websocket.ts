// marian-server's protocol: a message is lines of text, and its reply is their translations.
import { isUtf8 } from 'node:buffer';
import { type IncomingMessage, STATUS_CODES } from 'node:http';
import { type WebSocket, WebSocketServer } from 'ws';
import type { Access } from './access.js';
import type { Client, Reply } from './client.js';
import { noSuchPath, pathOf } from './http.js';
import { Refusal } from './refusal.js';
import type { TranslationService } from './service.js';

/** What a closing frame has room for. */
const REASON_BYTES = 123;

function reasonOf({ message }: Refusal): string {
  const { read } = new TextEncoder().encodeInto(message, new Uint8Array(REASON_BYTES));
  return message.slice(0, read);
}

/** The protocol has no reply for an error, so a refusal closes the connection, after the replies that it is owed. */
class Conversation {
  private isEnding = false;

  constructor(
    private readonly webSocket: WebSocket,
    private readonly client: Client,
    private readonly service: TranslationService,
  ) {
    webSocket.on('message', (message: Buffer) => {
      if (!this.isEnding) client.reply(this.answer(message));
    });
    // After a frame that is malformed or too large, ws has closed the connection with a code that says so.
    webSocket.on('error', () => client.leave());
  }

  end(refusal: Refusal): void {
    this.client.reply(this.closing(refusal));
  }

  private async answer(message: Buffer): Promise<Reply> {
    try {
      if (!isUtf8(message)) throw new Refusal('malformed', 'The message is not UTF-8');
      const text = await this.service.translateMessage(message.toString(), this.client.left);
      return { bytes: Buffer.byteLength(text), send: (done) => this.webSocket.send(text, done) };
    } catch (error) {
      return this.closing(Refusal.from(error));
    }
  }

  private closing(refusal: Refusal): Reply {
    this.isEnding = true;
    return {
      bytes: REASON_BYTES,
      send: (done) => {
        this.webSocket.close(refusal.closeCode, reasonOf(refusal));
        this.client.leave();
        done();
      },
    };
  }
}

/** ws does not tell that a message has begun, so any bytes start a deadline, and a whole message or ping clears it. */
function limitSendingTime(webSocket: WebSocket, { socket }: IncomingMessage, client: Client): void {
  let timer: NodeJS.Timeout | undefined;
  socket.prependListener('data', () => (timer ??= client.deadline()));
  for (const event of ['message', 'ping', 'pong', 'close']) {
    webSocket.on(event, () => {
      clearTimeout(timer);
      timer = undefined;
    });
  }
}

function refuseHandshake({ socket }: IncomingMessage, { status, message }: Refusal): void {
  const body = `${JSON.stringify({ error: message })}\n`;
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    'Connection: close',
    'Content-Type: application/json; charset=utf-8',
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  socket.on('error', () => {}).end(`${head.join('\r\n')}\r\n\r\n${body}`, () => socket.destroy());
}

export class WebSocketEndpoint {
  private readonly server: WebSocketServer;
  private readonly conversations = new Set<Conversation>();

  constructor(
    private readonly service: TranslationService,
    private readonly access: Access,
    mostBytes: number,
  ) {
    // A conversation checks the text itself, in binary messages too, and gives a reason.
    const options = { noServer: true, clientTracking: false, skipUTF8Validation: true };
    this.server = new WebSocketServer({ ...options, maxPayload: mostBytes });
  }

  /** `head` is what has been read of the connection past the request. */
  accept(client: Client, request: IncomingMessage, head: Buffer): void {
    const objection = this.objectionTo(request);
    if (objection) return refuseHandshake(request, objection);
    this.server.handleUpgrade(request, request.socket, head, (webSocket) => {
      const conversation = new Conversation(webSocket, client, this.service);
      this.conversations.add(conversation);
      webSocket.on('close', () => this.conversations.delete(conversation));
      limitSendingTime(webSocket, request, client);
    });
  }

  /** Closes each connection after the replies that it is owed. */
  stop(): void {
    for (const conversation of this.conversations) conversation.end(Refusal.stopping());
  }

  private objectionTo(request: IncomingMessage): Refusal | undefined {
    const { headers } = request;
    // Version 8 of the protocol, which ws accepts, has its own name for the header.
    const origin = headers.origin ?? headers['sec-websocket-origin']?.toString();
    const objection = this.access.objectionTo({ ...headers, origin });
    if (objection) return objection;
    if (pathOf(request) !== '/translate') return noSuchPath();
    return this.service.isStopping ? Refusal.stopping() : undefined;
  }
}
