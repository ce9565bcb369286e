// Keeps other sites' pages out. A browser sends a page's requests to localhost too, but tells whose they are.
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { excerpt } from '../common/errors.js';
import type { ServerOptions } from './options.js';
import { Refusal } from './refusal.js';

/** As a browser writes it. `URL.origin` would be "null" for an extension's pages. */
function originOf(address: string): string {
  const { protocol, host } = new URL(address);
  return `${protocol}//${host}`;
}

export class Access {
  private readonly names: Set<string>;
  private readonly origins: Set<string>;

  constructor(options: Pick<ServerOptions, 'host' | 'allow-host' | 'allow-origin'>) {
    const names = ['localhost', options.host, ...options['allow-host']];
    this.names = new Set(names.map((name) => name.toLowerCase()));
    this.origins = new Set(options['allow-origin'].map(originOf));
  }

  /** Why a request with these headers is not served, if it is not. */
  objectionTo(headers: IncomingHttpHeaders): Refusal | undefined {
    // Only HTTP/1.0 may leave it out, as load balancers' health checks do and no browser does.
    const host = headers.host?.toLowerCase() ?? 'localhost';
    const name = host.replace(/:\d*$/, '').replace(/^\[(.*)\]$/, '$1');
    // A site can point its own name at this machine (DNS rebinding). It cannot do so with an address.
    if (!this.names.has(name) && !isIP(name)) {
      return new Refusal(
        'forbidden',
        `This server does not answer to the name ${excerpt(name)}. To allow it, start the server with --allow-host NAME`,
      );
    }
    const { origin } = headers;
    if (origin === undefined || this.origins.has(origin)) return undefined;
    // Some WebSocket libraries give the server's own address as their origin.
    if ([`http://${host}`, `https://${host}`].includes(origin.toLowerCase())) return undefined;
    return new Refusal(
      'forbidden',
      `Pages of ${excerpt(origin)} may not use this server. To allow a site, start the server with --allow-origin ORIGIN`,
    );
  }

  /** The headers that let an allowed page read a response. */
  corsHeaders({ origin }: IncomingHttpHeaders): Record<string, string> {
    if (origin === undefined || !this.origins.has(origin)) return {};
    return { 'Access-Control-Allow-Origin': origin, Vary: 'Origin' };
  }
}
