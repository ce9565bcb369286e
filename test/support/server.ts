// Clients for a server that a test has started on this machine.
import { once } from 'node:events';
import { request } from 'node:http';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { WebSocket } from 'ws';
import { running } from './cli.js';

export const LISTENING = /listening on port (\d+)/;

/** `graphgroup serve` in a process of its own. */
export async function serving(folder, flags, env) {
  const run = await running(folder, `serve ${flags} --port 0`, LISTENING, env);
  return Object.assign(run, { port: Number(LISTENING.exec(run.log)[1]) });
}

/** One request. The result's `body` is parsed. */
export async function send(port, body, options = {}) {
  const defaults = { host: '127.0.0.1', port, method: 'POST', path: '/translate', agent: false };
  const [response] = await once(request({ ...defaults, ...options }).end(body), 'response');
  const { statusCode: status, headers } = response;
  return { status, headers, body: JSON.parse(await text(response)) };
}

export const post = (port, texts, options) => send(port, JSON.stringify({ text: texts }), options);
export const health = (port) => send(port, undefined, { method: 'GET', path: '/health' });

/** `replies` grows as they come, and `closed` gives the code and the reason. */
export async function webSocket(port, options = {}, path = '/translate') {
  const socket = new WebSocket(`ws://127.0.0.1:${port}${path}`, options);
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  const replies = [];
  socket.on('message', (message) => replies.push(String(message)));
  const closed = new Promise((resolve) =>
    socket.on('close', (code, reason) => resolve([code, String(reason)])),
  );
  async function ask(message) {
    socket.send(message);
    return String((await once(socket, 'message'))[0]);
  }
  return { socket, replies, closed, ask };
}

/** A bare connection that has sent `bytes`. `received` grows. */
export async function connection(port, bytes) {
  const socket = connect(port, '127.0.0.1').on('error', () => {});
  onTestFinished(() => socket.destroy());
  const closed = new Promise((resolve) => socket.on('close', resolve));
  const client = { socket, received: '', closed };
  socket.on('data', (data) => (client.received += data)).write(bytes);
  await once(socket, 'connect');
  return client;
}
