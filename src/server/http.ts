// The HTTP side: POST /translate, and the health check.
import { isUtf8 } from 'node:buffer';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { excerpt, messageOf } from '../common/errors.js';
import { withCommas } from '../common/numbers.js';
import type { Access } from './access.js';
import type { Client, Reply } from './client.js';
import { Refusal } from './refusal.js';
import type { TranslationService } from './service.js';

const EXAMPLE = '{"text": ["A dog runs."]}';
const METHODS = new Map([
  ['/translate', ['POST', 'OPTIONS']],
  ['/health', ['GET', 'HEAD', 'OPTIONS']],
]);

/** Without its query and its final slash. */
export function pathOf({ url = '' }: IncomingMessage): string {
  return url.split('?', 1)[0].replace(/\/$/, '');
}

export function noSuchPath(): Refusal {
  return new Refusal(
    'no such path',
    'This server has POST /translate, a WebSocket at /translate, and GET /health',
  );
}

function tooLarge(mostBytes: number): Refusal {
  return new Refusal(
    'too large',
    `The request has more than max-request-bytes, ${withCommas(mostBytes)}. Send the text in parts`,
  );
}

/** Past the limit it rejects at once. The rest is read and dropped, so that the client gets to read the refusal. */
function readBody(request: IncomingMessage, mostBytes: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= mostBytes) chunks.push(chunk);
      else reject(tooLarge(mostBytes));
    });
    request.on('end', () => resolve(Buffer.concat(chunks.splice(0)))).on('error', reject);
  });
}

function textsIn(body: Buffer): string[] {
  const malformed = (message: string): Refusal => new Refusal('malformed', message);
  if (!isUtf8(body)) throw malformed('The request is not UTF-8. Send it so, and uncompressed');
  let parsed: { text?: unknown } | null;
  try {
    parsed = JSON.parse(body.toString().replace(/^\uFEFF/, '')) as typeof parsed;
  } catch (error) {
    throw malformed(`The request is not JSON like ${EXAMPLE}: ${messageOf(error)}`);
  }
  const texts = parsed?.text;
  if (!Array.isArray(texts) || !texts.every((text) => typeof text === 'string'))
    throw malformed(`"text" must be an array of strings, as in ${EXAMPLE}`);
  const other = Object.keys(parsed!).find((key) => key !== 'text');
  if (other !== undefined)
    throw malformed(`A request has only "text". Leave out "${excerpt(other)}"`);
  const broken = texts.findIndex((text) => /\p{Surrogate}/u.test(text));
  if (broken >= 0)
    throw malformed(`text[${broken}] has half of a surrogate pair. Cut text between characters`);
  return texts;
}

export class HttpEndpoint {
  constructor(
    private readonly service: TranslationService,
    private readonly access: Access,
    private readonly mostBytes: number,
  ) {}

  /** With `awaitsContinue`, the client sends its body only once it is told to. */
  serve(client: Client, response: ServerResponse, awaitsContinue: boolean): void {
    client.reply(
      this.answer(client, response, awaitsContinue).then(
        (answer) => this.replyWith(client, response, 200, answer),
        (error: unknown) => {
          const { status, message } = Refusal.from(error);
          if (status === 503) response.setHeader('Retry-After', 1);
          return this.replyWith(client, response, status, { error: message });
        },
      ),
    );
  }

  private async answer(
    client: Client,
    response: ServerResponse,
    awaitsContinue: boolean,
  ): Promise<object> {
    const { req: request } = response;
    const { headers, method = '' } = request;
    const objection = this.access.objectionTo(headers);
    if (objection) throw objection;
    const path = pathOf(request);
    const methods = METHODS.get(path);
    if (!methods) throw noSuchPath();
    if (!methods.includes(method)) {
      response.setHeader('Allow', methods.join(', '));
      throw new Refusal('wrong method', `${path} takes ${methods[0]}`);
    }
    if (method === 'OPTIONS') {
      response.setHeader('Access-Control-Allow-Methods', methods.join(', '));
      response.setHeader('Access-Control-Allow-Headers', 'Content-Type');
      response.setHeader('Access-Control-Max-Age', 600);
      return {};
    }
    if (this.service.isStopping) throw Refusal.stopping();
    if (path === '/health') return this.service.health();
    if (Number(headers['content-length']) > this.mostBytes) throw tooLarge(this.mostBytes);
    if (awaitsContinue) response.writeContinue();
    const texts = textsIn(await readBody(request, this.mostBytes));
    return { translations: await this.service.translateTexts(texts, client.left) };
  }

  private replyWith(
    client: Client,
    response: ServerResponse,
    status: number,
    answer: object,
  ): Reply {
    const body = `${JSON.stringify(answer)}\n`;
    const bytes = Buffer.byteLength(body);
    const headers = {
      'Content-Type': 'application/json; charset=utf-8',
      'Content-Length': bytes,
      'X-Content-Type-Options': 'nosniff',
      ...this.access.corsHeaders(response.req.headers),
    };
    const send = (done: () => void): void => {
      // Otherwise the client would send its next request into a connection that is about to close.
      if (this.service.isStopping && !client.awaitsMore) response.setHeader('Connection', 'close');
      response.writeHead(status, headers).end(body, done);
    };
    return { bytes, send };
  }
}
