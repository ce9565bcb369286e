// The port: it listens, hands each request to its protocol, and stops without cutting a reply off.
import { once } from 'node:events';
import { createServer, IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { type AddressInfo, Server as NetServer, type Socket } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import type { Logger } from 'pino';
import { inContext, messageOf } from '../common/errors.js';
import { Access } from './access.js';
import { Client } from './client.js';
import { HttpEndpoint } from './http.js';
import type { ServerOptions } from './options.js';
import type { TranslationService } from './service.js';
import { WebSocketEndpoint } from './websocket.js';

/** How long a WebSocket's client gets to answer the closing frame when the server stops. */
const GOODBYE_MILLISECONDS = 1000;
/** After so long a silence, the system asks whether a client's machine is still there. */
const KEEP_ALIVE_MILLISECONDS = 60_000;

const NO_SUCH_ADDRESS = 'this machine has no such address. Give one of its own with --host';
const LISTENING_ADVICE: Record<string, string> = {
  EADDRINUSE: 'another program has that port. Give another --port, or --port 0 for any free one',
  EACCES: 'this user may not use that port. Give a --port from 1024 up',
  EADDRNOTAVAIL: NO_SUCH_ADDRESS,
  ENOTFOUND: NO_SUCH_ADDRESS,
};

/**
 * Node takes any Upgrade header for the end of HTTP. Java's client and `curl --http2` offer HTTP/2 with
 * one, and must get a plain answer.
 */
class Request extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.headers.upgrade?.toLowerCase() === 'websocket';
  }

  set upgrade(offers: boolean) {
    this.offersUpgrade = offers;
  }
}

export class TranslationServer {
  private readonly server: Server;
  private readonly webSockets: WebSocketEndpoint;
  private readonly clients = new Map<Socket, Client>();

  constructor(
    private readonly service: TranslationService,
    private readonly options: ServerOptions,
    private readonly logger: Logger,
  ) {
    const timeout = Math.ceil(options['client-timeout'] * 1000);
    const access = new Access(options);
    const http = new HttpEndpoint(service, access, options['max-request-bytes']);
    this.webSockets = new WebSocketEndpoint(service, access, options['max-request-bytes']);
    this.server = createServer({
      IncomingMessage: Request,
      requestTimeout: timeout,
      headersTimeout: timeout,
      connectionsCheckingInterval: Math.min(timeout, 1000),
      keepAlive: true,
      keepAliveInitialDelay: KEEP_ALIVE_MILLISECONDS,
    });
    this.server.maxConnections = options['max-connections'];
    const clientOf = ({ socket }: IncomingMessage): Client => this.clients.get(socket)!;
    this.server
      .on('connection', (socket: Socket) => {
        this.clients.set(socket, new Client(socket, timeout));
        socket.once('close', () => this.clients.delete(socket));
      })
      .once('drop', () => logger.warn('Connections are being refused: max-connections are open'))
      .on('request', (request, response) => http.serve(clientOf(request), response, false))
      .on('checkContinue', (request: IncomingMessage, response: ServerResponse) =>
        http.serve(clientOf(request), response, true),
      )
      .on('upgrade', (request, _, head) =>
        this.webSockets.accept(clientOf(request), request, head),
      );
  }

  /** Returns its URL. */
  async listen(): Promise<string> {
    const { host, port } = this.options;
    try {
      await once(this.server.listen(port, host), 'listening');
    } catch (error) {
      const advice = LISTENING_ADVICE[(error as NodeJS.ErrnoException).code ?? ''];
      throw inContext(`Cannot listen on ${host}, port ${port}`, advice ?? error);
    }
    this.server.on('error', (error) =>
      this.logger.warn(`A connection failed: ${messageOf(error)}`),
    );
    const bound = this.server.address() as AddressInfo;
    return `http://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`;
  }

  /** Takes no more requests, and resolves when those that it has are answered. */
  async stop(): Promise<void> {
    this.service.isStopping = true;
    // HTTP's own `close` would cut off replies that are partly sent, and stop timing unfinished requests.
    const closed = new Promise((resolve) => NetServer.prototype.close.call(this.server, resolve));
    this.webSockets.stop();
    await Promise.all(
      [...this.clients].map(async ([socket, client]) => {
        await client.answered();
        if (!client.left.aborted) socket.end();
      }),
    );
    await Promise.race([closed, setTimeout(GOODBYE_MILLISECONDS, undefined, { ref: false })]);
    for (const client of this.clients.values()) client.disconnect();
    this.server.close();
  }
}
