// The server's protocols and limits, on a model that writes in capitals and can be held up.
import { expect, onTestFinished, test } from 'vitest';
import { pino } from 'pino';
import { range } from '#dist/common/numbers.js';
import { resolveOptions } from '#dist/config/resolve.js';
import { servingOptions } from '#dist/server/options.js';
import { TranslationServer } from '#dist/server/server.js';
import { TranslationService } from '#dist/server/service.js';
import { TextTranslator } from '#dist/translation/text-translator.js';
import { connection, health, post, send, webSocket } from '../support/server.js';

const head = (length, more = '') =>
  `POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${length}\r\n${more}\r\n`;
const rawPost = (text) => head(text.length + 13) + JSON.stringify({ text: [text] });
const HANDSHAKE =
  'GET /translate HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n' +
  `Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ${'A'.repeat(22)}==\r\n\r\n`;
const refusal = (status, error) => ({ status, body: { error: expect.stringMatching(error) } });
const until = (read) => expect.poll(read, { interval: 5, timeout: 20_000 });

/** A batch with a line that begins with "wait" is held until `release`. The translation of "big" has 1 MiB. */
async function setUp(given = {}) {
  const { values: options } = resolveOptions(servingOptions, {
    port: 0,
    'split-sentences': true,
    ...given,
  });
  const known = [];
  const vocabulary = {
    isRaw: true,
    special: [],
    encode: (text) => text.split(' ').map(() => known.push(text) - 1),
    decode: ([id]) => (known[id] === 'big' ? 'B'.repeat(2 ** 20) : known[id].toUpperCase()),
  };
  const state = { known, batches: [], log: [], isBroken: false };
  const released = new Promise((resolve) => (state.release = resolve));
  async function answer({ source }) {
    if (state.isBroken) throw new Error('out of cheese');
    let start = 0;
    const ids = Array.from(source.lengths, (length) => source.ids[(start += length) - 1]);
    state.batches.push(ids.map((id) => known[id]));
    if (ids.some((id) => known[id].startsWith('wait'))) await released;
    return ids.map((id) => [{ words: [id], score: 0, wordScores: [], features: [] }]);
  }
  const ask = (queries) => Promise.all(queries.map(answer));
  const model = {
    architecture: {},
    vocabularies: [vocabulary, vocabulary],
    options,
    withWorkers: (work) => work(Array(options['cpu-threads'] || 1).fill(ask)),
  };
  const logger = pino(
    { level: 'trace' },
    { write: (line) => state.log.push(JSON.parse(line).msg) },
  );
  const service = new TranslationService(new TextTranslator(model, [1], logger), options, logger);
  const server = new TranslationServer(service, options, logger);
  const url = new URL(await server.listen());
  onTestFinished(() => (state.release(), server.stop()));
  const port = Number(url.port);
  const queued = (count) => until(async () => (await health(port)).body.queue).toBe(count);
  return Object.assign(state, { server, url, port, queued });
}

test('it listens on this machine alone, and a text keeps its line breaks', async () => {
  const { url, port, batches } = await setUp();
  expect(url.hostname).toBe('127.0.0.1');
  const texts = ['\na\r\n\r\nb\rc\u2028d\n', '', 'One dog. Two cats.', 'é😀'];
  expect((await post(port, texts)).body).toEqual({
    translations: texts.map((text) => text.toUpperCase()),
  });
  expect(batches.flat()).toEqual(expect.arrayContaining(['One dog.', 'Two cats.', 'b']));
  expect((await post(port, [])).body).toEqual({ translations: [] });
  expect((await send(port, '\uFEFF{"text":["a"]}\r\n')).body).toEqual({ translations: ['A'] });
});

test('a message is read as a file is, and its reply ends with a line feed', async () => {
  const { ask } = await webSocket((await setUp()).port, {}, '/translate/');
  for (const message of ['a\n\nb', 'a\n\nb\n', '\uFEFFa\r\n\r\nb\r\n', 'a\r\rb\r'])
    expect(await ask(message)).toBe('A\n\nB\n');
  expect(await ask(Buffer.from('é'))).toBe('É\n');
  expect(await ask('')).toBe('\n');
});

test('replies keep the order of their messages, and a refusal comes after them', async () => {
  const { port, batches, release } = await setUp({ 'cpu-threads': 2, 'max-length': 3 });
  const { socket, replies, closed } = await webSocket(port);
  for (const message of ['wait', 'b', 'a\nfar too many words']) socket.send(message);
  await until(() => batches).toEqual([['wait'], ['b']]);
  release();
  expect(await closed).toEqual([1008, expect.stringMatching(/line 2: 4 tokens .* max-length 3/)]);
  expect(replies).toEqual(['WAIT\n', 'B\n']);
});

test('requests of both protocols share a batch, without those whose clients have left', async () => {
  const { port, batches, release, queued } = await setUp();
  const first = post(port, ['wait']);
  await until(() => batches).toHaveLength(1);
  const [staying, leaving] = [await webSocket(port), await webSocket(port)];
  const answers = [post(port, ['a']), staying.ask('b')];
  leaving.socket.send('gone');
  const pipelining = await connection(port, rawPost('gone') + rawPost('gone too'));
  await queued(6);
  leaving.socket.close();
  pipelining.socket.destroy();
  await queued(3);
  release();
  await Promise.all([first, ...answers]);
  expect(batches.map((batch) => batch.toSorted())).toEqual([['wait'], ['a', 'b']]);
});

test('bad requests are told what is wrong, and the log has none of their text', async () => {
  const { port, log } = await setUp({ 'max-length': 3 });
  for (const [body, status, error] of [
    ['', 400, /not JSON like/],
    ['{"text": [secret', 400, /not JSON like/],
    ['null', 400, /array of strings/],
    ['{"text": "secret"}', 400, /array of strings/],
    ['{"text": ["secret", 1]}', 400, /array of strings/],
    ['{"text": [], "beam": 2}', 400, /Leave out "beam"/],
    [String.raw`{"text": ["secret \ud83d"]}`, 400, /text\[0\] has half/],
    [Buffer.from('{"text": ["secrét"]}', 'latin1'), 400, /not UTF-8/],
    [String.raw`{"text": ["a", "b\nsecret b c d"]}`, 422, /^text\[1\], line 2: 4 tokens/],
  ])
    expect(await send(port, body)).toMatchObject(refusal(status, error));
  expect(await send(port, '', { path: '/secret' })).toMatchObject(refusal(404, /POST \/translate/));
  expect(await send(port, '', { method: 'GET' })).toMatchObject(refusal(405, /takes POST/));
  await expect(webSocket(port, {}, '/')).rejects.toThrow('404');
  const { socket, closed } = await webSocket(port);
  socket.send(Buffer.from('secrét', 'latin1'), { binary: false });
  expect(await closed).toEqual([1007, 'The message is not UTF-8']);
  const garbled = await connection(port, 'secret\r\n\r\n');
  await garbled.closed;
  expect(garbled.received).toMatch(/^HTTP\/1.1 400/);
  expect(log).toEqual([]);
});

test('a client that offers HTTP/2, or waits to be told to continue, is served', async () => {
  const { port } = await setUp();
  for (const headers of [{ Connection: 'Upgrade', Upgrade: 'h2c' }, { Expect: '100-continue' }])
    expect((await post(port, ['a'], { headers })).body).toEqual({ translations: ['A'] });
});

test("other sites' pages and names are refused by both protocols, unless they are allowed", async () => {
  const { port, batches } = await setUp({
    'allow-origin': ['https://App.example:443/', 'moz-extension://abc'],
    'allow-host': ['Translator'],
  });
  for (const [headers, advice] of [
    [{ Origin: 'https://other.example' }, /--allow-origin/],
    [{ Origin: 'https://app.example.other.example' }, /--allow-origin/],
    [{ Origin: 'http://app.example' }, /--allow-origin/],
    [{ Origin: 'http://127.0.0.1:1' }, /--allow-origin/],
    [{ Origin: 'null' }, /--allow-origin/],
    [{ Host: 'other.example', Origin: 'http://other.example' }, /--allow-host/],
    [{ Host: `localhost.other.example:${port}` }, /--allow-host/],
  ]) {
    const response = await post(port, ['a'], { headers });
    expect(response).toMatchObject(refusal(403, advice));
    expect(response.headers).not.toHaveProperty('access-control-allow-origin');
    await expect(webSocket(port, { headers })).rejects.toThrow('403');
  }
  const old = { protocolVersion: 8, origin: 'https://other.example' };
  await expect(webSocket(port, old)).rejects.toThrow('403');
  expect(batches).toEqual([]);

  for (const headers of [
    { Origin: 'https://app.example' },
    { Origin: 'moz-extension://abc' },
    { Origin: `http://127.0.0.1:${port}` },
    { Host: `[::1]:${port}` },
    { Host: 'translator:80' },
  ]) {
    expect((await post(port, ['a'], { headers })).status).toBe(200);
    expect(await (await webSocket(port, { headers })).ask('a')).toBe('A\n');
  }
  const headers = { Origin: 'https://app.example' };
  const readable = { 'access-control-allow-origin': headers.Origin };
  expect(await send(port, '', { method: 'OPTIONS', headers })).toMatchObject({
    status: 200,
    headers: { ...readable, 'access-control-allow-headers': 'Content-Type' },
  });
  expect(await send(port, 'bad', { headers })).toMatchObject({ status: 400, headers: readable });
});

test('a request past max-request-bytes is refused before the rest of it comes', async () => {
  const { port } = await setUp({ 'max-request-bytes': 20 });
  expect((await post(port, ['1234567'])).status).toBe(200);
  expect(await post(port, ['12345678'])).toMatchObject(refusal(413, /max-request-bytes, 20/));
  const chunked = `${head(0).replace('Content-Length: 0', 'Transfer-Encoding: chunked')}ff\r\n`;
  for (const start of [head(21), head(21, 'Expect: 100-continue\r\n'), chunked + 'x'.repeat(21)]) {
    const client = await connection(port, start);
    await until(() => client.received).toMatch(/^HTTP\/1.1 413/);
  }
  const { socket, closed } = await webSocket(port);
  socket.send('x'.repeat(21), { fin: false });
  expect((await closed)[0]).toBe(1009);
});

test('a full queue refuses while the workers are busy, and then serves again', async () => {
  const { port, release, queued } = await setUp({ 'max-queue': 3 });
  const first = post(port, ['wait', 'a']);
  await queued(2);
  for (const text of ['a\nb', 'One dog. Two cats.', 'x'.repeat(512)]) {
    const busy = { ...refusal(503, /max-queue is 3/), headers: { 'retry-after': '1' } };
    expect(await post(port, [text])).toMatchObject(busy);
  }
  expect(await post(port, ['a\nb\nc\nd'])).toMatchObject(refusal(413, /in parts/));
  const { socket, closed } = await webSocket(port);
  socket.send('a\nb');
  expect((await closed)[0]).toBe(1013);
  release();
  await first;
  expect((await post(port, ['a', 'b', 'c'])).status).toBe(200);
  await queued(0);
});

test('a long text is refused for its sentences before it is encoded, and only past the limit', async () => {
  const { port, known } = await setUp({ 'max-queue': 2000 });
  const text = (sentences) => `${'G'.repeat(30)}! `.repeat(sentences);
  expect(await post(port, [text(4000)])).toMatchObject(refusal(413, /max-queue/));
  expect(known).toEqual([]);
  expect((await post(port, [text(2001)])).status).toBe(413);
  expect((await post(port, [text(2000)])).body.translations).toEqual([text(2000).trim()]);
});

test('a connection past max-connections is closed', async () => {
  const { port } = await setUp({ 'max-connections': 1 });
  const { ask } = await webSocket(port);
  await expect(health(port)).rejects.toThrow(/ECONNRESET|hang up|EPIPE/);
  expect(await ask('a')).toBe('A\n');
});

test('a client that never finishes its request is disconnected, and one that is idle or waits is not', async () => {
  const { port, release } = await setUp({ 'client-timeout': 0.3 });
  const idle = await webSocket(port);
  await idle.ask('a');
  const waiting = post(port, ['wait']);
  const fragment = await webSocket(port);
  fragment.socket.send('a', { fin: false });
  const starts = ['', 'POST /transl', `${head(10)}{`];
  const clients = await Promise.all(starts.map((start) => connection(port, start)));
  await Promise.all([fragment, ...clients].map(({ closed }) => closed));
  expect(clients[2].received).toMatch(/^HTTP\/1.1 408/);
  release();
  expect((await waiting).body).toEqual({ translations: ['WAIT'] });
  expect(await idle.ask('b')).toBe('B\n');
});

// A masked text frame whose mask is zeros.
const frame = (text) => Buffer.from([0x81, 0x80 + text.length, 0, 0, 0, 0, ...Buffer.from(text)]);

test.for([
  ['many replies', { 'client-timeout': 1000 }, Array(40).fill('big')],
  ['one reply', { 'client-timeout': 0.3 }, ['big\n'.repeat(30)]],
])('a client that leaves %s unread is disconnected', async ([, options, messages]) => {
  for (const protocol of ['WebSocket', 'HTTP']) {
    const { port, server, batches } = await setUp(options);
    const bodies = messages.map((text) => JSON.stringify({ text: [text] }));
    const bytes =
      protocol === 'HTTP'
        ? bodies.map((body) => head(body.length) + body).join('')
        : Buffer.concat([Buffer.from(HANDSHAKE), ...messages.map(frame)]);
    const client = await connection(port, bytes);
    client.socket.pause();
    await until(() => batches).not.toEqual([]);
    expect((await post(port, ['a'])).status).toBe(200);
    // It would wait for a client that was still connected.
    await server.stop();
    client.socket.resume();
    await client.closed;
    expect(client.received.length).toBeLessThan(30 * 2 ** 20);
  }
});

test('the health check fails while the workers do', async () => {
  const state = await setUp();
  const { port, log } = state;
  state.isBroken = true;
  expect(await post(port, ['secret'])).toMatchObject(refusal(500, /Its log has the cause/));
  expect(log).toEqual(['A request has failed: out of cheese']);
  expect((await health(port)).status).toBe(500);
  state.isBroken = false;
  expect(await health(port)).toMatchObject({ status: 200, body: { status: 'ok', queue: 0 } });
});

test('stopping answers the requests that have begun, and takes no more', async () => {
  const { port, server, release, queued } = await setUp();
  const [busy, idle] = [await webSocket(port), await webSocket(port)];
  const silent = await connection(port, '');
  const uploading = await connection(port, rawPost('late').slice(0, -5));
  const posted = post(port, ['wait']);
  for (const i of range(3)) busy.socket.send(`wait ${i}`);
  await queued(4);
  const stopped = server.stop();
  expect(await idle.closed).toEqual([1001, 'The server is stopping']);
  await silent.closed;
  await expect(health(port)).rejects.toThrow('ECONNREFUSED');
  uploading.socket.write(rawPost('late').slice(-5));
  release();
  await stopped;
  expect((await posted).body).toEqual({ translations: ['WAIT'] });
  expect((await busy.closed)[0]).toBe(1001);
  expect(busy.replies).toEqual(['WAIT 0\n', 'WAIT 1\n', 'WAIT 2\n']);
  expect(uploading.received).toMatch(/Connection: close.*\{"translations":\["LATE"\]\}/s);
});

test("each line has its text's language tag, and an endless sentence is not even encoded", async () => {
  const { port, known } = await setUp();
  expect(await post(port, ['Mr. A. '.repeat(100_000)])).toMatchObject(
    refusal(422, /more than 20,000 characters/),
  );
  expect(known).toEqual([]);
  const { body } = await post(port, ['>>de<< a\n\nb\n>>fr<< c']);
  expect(body.translations).toEqual(['>>DE<< A\n\n>>DE<< B\n>>FR<< C']);
});
