// `graphgroup serve` with real models. The protocols' details are in test/unit/server.test.ts.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { pino } from 'pino';
import { range } from '#dist/common/numbers.js';
import { resolveOptions } from '#dist/config/resolve.js';
import { servingOptions } from '#dist/server/options.js';
import { serve } from '#dist/server/serve.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { linesOf, marianCase, scratch, textOf } from '../support/files.js';
import { multi30kModel } from '../support/multi30k-models.js';
import { health, LISTENING, post, serving, webSocket } from '../support/server.js';

const PIECES = '-m start.npz -v vocab.spm vocab.spm --cpu-threads 2';
const WORDS = '-m end.npz -v vocab.yml vocab.yml --cpu-threads 1';

/** Half use each protocol. Each is a function from a line to its translation. */
function clientsOf(port, count) {
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());
  const byPost = async (line) => (await post(port, [line], { agent })).body.translations[0];
  return Promise.all(
    range(count).map(async (i) => {
      if (i % 2 === 0) return byPost;
      const { ask, replies } = await webSocket(port);
      return async (line) => ((replies.length = 0), (await ask(line)).slice(0, -1));
    }),
  );
}

async function translateAll(clients, lines) {
  const translations = [];
  const remaining = lines.entries();
  await Promise.all(
    clients.map(async (client) => {
      for (const [i, line] of remaining) translations[i] = await client(line);
    }),
  );
  return translations;
}

async function translated(folder, flags, lines) {
  return linesOf((await graphgroup(folder, `translate ${flags}`, { input: textOf(lines) })).stdout);
}

test("each line gets translate's translation whoever shares its batch, also across SIGTERM", async () => {
  const folder = marianCase('sentencepiece');
  const sentences = linesOf(folder.read('test.en'));
  const lines = ['', `${sentences[0]}! A ${sentences[1]}.`, ...sentences];
  const expected = await translated(folder, `${PIECES} -b 3 --split-sentences`, lines);
  const server = await serving(folder, `${PIECES} -b 3 --log-level trace`);
  expect(await translateAll(await clientsOf(server.port, 6), lines)).toEqual(expected);

  const { socket, replies, closed } = await webSocket(server.port);
  for (const line of lines) socket.send(line);
  // The server has read the messages once it answers what follows them.
  socket.ping();
  await once(socket, 'pong');
  server.child.kill('SIGTERM');
  expect(await closed).toEqual([1001, 'The server is stopping']);
  expect(replies.join('')).toBe(textOf(expected));
  expect(await server.closed).toEqual([0, null]);
  for (const text of [...sentences, ...expected.slice(1)]) expect(server.log).not.toContain(text);
});

test('it outlives dead workers, even before its first request, and prints n-best lists', async () => {
  const folder = marianCase('postnorm-adam');
  const lines = linesOf(folder.read('test.en'));
  const expected = await translated(folder, `${WORDS} -b 2 --n-best`, lines);
  const workers = [];
  const collect = (worker) => workers.push(worker);
  process.on('worker', collect);
  onTestFinished(() => process.off('worker', collect));
  let log = '';
  const options = resolveOptions(servingOptions, {
    models: [folder.at('end.npz')],
    vocabs: [folder.at('vocab.yml'), folder.at('vocab.yml')],
    'cpu-threads': 1,
    'beam-size': 2,
    'n-best': true,
    port: 0,
  });
  const stopping = new AbortController();
  const served = serve(options, pino({}, { write: (line) => (log += line) }), stopping.signal);
  onTestFinished(() => (stopping.abort(), served));
  await expect.poll(() => log, { timeout: 90_000 }).toMatch(LISTENING);
  const port = Number(LISTENING.exec(log)[1]);
  const { ask } = await webSocket(port);

  await workers.at(-1).terminate();
  expect(await ask(textOf(lines))).toBe(textOf(expected));

  const many = Array(20).fill(lines).flat();
  const answer = post(port, many);
  await expect.poll(async () => (await health(port)).body.queue, { interval: 1 }).not.toBe(0);
  await workers.at(-1).terminate();
  const best = lines.map((_, i) => expected.find((entry) => entry.startsWith(`${i} `)));
  expect((await answer).body.translations).toEqual(
    many.map((_, i) => best[i % lines.length].split(' ||| ')[1]),
  );
  expect(log).toContain('A new worker takes over');
});

test('a taken port and options that it cannot serve are clear errors', async () => {
  const folder = marianCase('postnorm-adam');
  const other = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => other.close());
  await once(other, 'listening');
  for (const [flags, cause] of [
    [`--port ${other.address().port}`, /another program has that port. Give another --port/],
    ['--port 70000', /"port" must be .* at most 65535/],
    ['--allow-origin example.com', /"allow-origin" must be .*a scheme and a host/],
    ['--allow-host example.com:80', /"allow-host" must be .*no port/],
    ['--force-decode', /"force-decode" is not supported: a request has only source text/],
    ['--split-sentences', /needs raw text and a SentencePiece model/],
    ['--n-best --split-sentences', /cannot be combined/],
  ])
    await expectRefusal(folder, `serve ${WORDS} ${flags}`, cause);
});

test("32 clients get translate's translation of test2016", { tags: ['long'] }, async () => {
  const flags = `-c ${join(await multi30kModel('tiny'), 'model.npz.decoder.yml')} -b 4`;
  const lines = linesOf(readFileSync(join(process.env.MULTI30K_DIR, 'raw/test2016.en'), 'utf8'));
  const expected = await translated(scratch(), `${flags} --split-sentences`, lines);
  const { port } = await serving(scratch(), flags);
  expect(await translateAll(await clientsOf(port, 32), lines)).toEqual(expected);
});

/** Loaded into the server, where it logs the memory that is left after collecting garbage. */
const MEMORY_REPORTER = `
  if (require('node:worker_threads').isMainThread) process.on('SIGUSR2', () => {
    gc();
    console.error('Memory', JSON.stringify(process.memoryUsage()));
  });`;

test('its memory is flat over 100,000 requests', { tags: ['long'] }, async () => {
  const folder = marianCase('sentencepiece');
  folder.write('memory.cjs', MEMORY_REPORTER);
  const server = await serving(folder, `${PIECES} -b 1 --max-length-factor 0.2`, {
    NODE_OPTIONS: '--expose-gc --require ./memory.cjs',
  });
  const sentences = linesOf(folder.read('test.en'));
  // One request in sixteen has a connection of its own.
  const passing = async (line) => (await post(server.port, [line])).body.translations[0];
  const clients = [...(await clientsOf(server.port, 30)), passing, passing];
  const megabytes = [];
  for (const round of range(11)) {
    const lines = range(10_000).map((i) => `${sentences[i % sentences.length]} ${round}${i}`);
    await translateAll(clients, lines);
    server.child.kill('SIGUSR2');
    const reports = () => server.log.match(/(?<=^Memory ).*\}/gm) ?? [];
    await expect.poll(reports, { timeout: 20_000 }).toHaveLength(round + 1);
    const { rss, heapUsed } = JSON.parse(reports().at(-1));
    megabytes.push({ resident: rss / 1e6, heap: heapUsed / 1e6 });
  }
  console.table(megabytes);
  // The first round warms it up. A leak of 20 bytes a request would show in the heap.
  expect(megabytes.at(-1).heap - megabytes[0].heap).toBeLessThan(2);
  expect(megabytes.at(-1).resident).toBeLessThan(megabytes[0].resident * 1.1);
});
