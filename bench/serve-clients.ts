// Clients that cost little, since they share the cores with the server that they measure.
import { once } from 'node:events';
import { connect } from 'node:net';
import { WebSocket } from 'ws';

export interface Client {
  translate(line: string): Promise<string>;
  close(): void;
}

/** Writes its requests by hand on one connection. Node's HTTP client costs more than the server's side does. */
async function httpClient(port: number): Promise<Client> {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true }).setEncoding('utf8');
  await once(socket, 'connect');
  const chunks = socket[Symbol.asyncIterator]();
  return {
    async translate(line) {
      const body = JSON.stringify({ text: [line] });
      const length = Buffer.byteLength(body);
      socket.write(
        `POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${length}\r\n\r\n${body}`,
      );
      let response = '';
      while (!response.endsWith('}\n')) {
        const { done, value } = await chunks.next();
        if (done) throw new Error('The server has closed the connection');
        response += value;
      }
      const { translations, error } = JSON.parse(response.split('\r\n\r\n')[1]);
      if (error) throw new Error(error);
      return translations[0];
    },
    close: () => socket.destroy(),
  };
}

async function webSocketClient(port: number): Promise<Client> {
  const socket = new WebSocket(`ws://127.0.0.1:${port}/translate`);
  await once(socket, 'open');
  socket.on('close', (code, reason) => socket.emit('error', new Error(`${code} ${reason}`)));
  return {
    async translate(line) {
      socket.send(line);
      return String((await once(socket, 'message'))[0]).slice(0, -1);
    },
    close: () => socket.removeAllListeners('close').close(),
  };
}

export const PROTOCOLS = { POST: httpClient, WebSocket: webSocketClient };

/** Each client sends the next line as soon as it has its answer. */
export async function translateAll(clients: Client[], lines: string[]): Promise<string[]> {
  const translations: string[] = [];
  const remaining = lines.entries();
  await Promise.all(
    clients.map(async (client) => {
      for (const [i, line] of remaining) translations[i] = await client.translate(line);
    }),
  );
  return translations;
}
