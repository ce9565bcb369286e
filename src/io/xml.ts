// An XML file as a stream of events. A DOCTYPE is skipped: nothing is fetched, and its entities are not expanded.
import { createReadStream } from 'node:fs';
import sax from 'sax';
import { excerpt, inContext, messageOf } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import { range } from '../common/numbers.js';
import { requirePlain } from './signatures.js';
import { readHead, unzipped } from './text-file.js';

/** What a method throws is reported with the file and the line. */
export interface XmlHandler {
  open(name: string, attributes: Record<string, string | undefined>): void;
  close(name: string): void;
  /** A run of text may come in several parts. */
  text(text: string): void;
}

/** Enough for any XML declaration. */
const DECLARATION_BYTES = 256;
/** The most bytes that a character has in any encoding. */
const CHARACTER_BYTES = 4;

/** XML forbids a reference such as &#x1E;, but tools write one for each control character of a document. */
const CONTROL_REFERENCES = Object.fromEntries(
  range(0x20).flatMap((code) => {
    const hexadecimal = [1, 2, 4].map((width) => `#x${code.toString(16).padStart(width, '0')}`);
    return [`#${code}`, ...hexadecimal].map((name) => [name, String.fromCharCode(code)]);
  }),
);

/** The library's words, where they would not tell a user what is wrong. */
const CAUSES: [start: RegExp, cause: string][] = [
  [/^(Unclosed root tag|Unexpected end)/, 'the file is cut short. Copy or export it again'],
  [/^Non-whitespace before first tag/, 'the file is not XML'],
  [
    /^Invalid character (entity|in entity name)/,
    'an & starts no known entity. Write & itself as &amp;, and write out any entity that a DOCTYPE declares',
  ],
];

function explained({ message }: Error): Error {
  const [first] = message.split('\n');
  const cause = CAUSES.find(([start]) => start.test(first))?.[1];
  return new Error(cause ?? `the XML is malformed: ${excerpt(first)}`);
}

/** The first bytes outweigh the declaration, which tools leave as it was when they convert a file. */
function encodingOf(head: Buffer): string {
  const start = head.toString('hex', 0, 4);
  if (/^(fffe|3c00)(?!0000)/.test(start)) return 'utf-16le';
  if (/^(feff|003c)/.test(start)) return 'utf-16be';
  requirePlain(head, (command) => `In its place give a file of what "${command} FILE" prints`);
  const declared = /^<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)/.exec(head.toString('latin1'))?.[1];
  return declared && !/^(utf-?16|ucs-?2|unicode)/i.test(declared) ? declared : 'utf-8';
}

/** Before it fails at faulty bytes it gives the text up to them, so that the parser is at their line. */
async function* decoded(bytes: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const { head, all } = await readHead(bytes, DECLARATION_BYTES);
  const encoding = encodingOf(head);
  const decoder = new TextDecoder(encoding, { fatal: true });
  for await (const chunk of all) {
    try {
      yield decoder.decode(chunk, { stream: true });
    } catch (cause) {
      // A chunk may begin inside a character.
      const text = new TextDecoder(encoding).decode(chunk);
      const fault = Math.max(0, text.indexOf('\uFFFD', CHARACTER_BYTES));
      yield text.slice(0, fault).replaceAll(/[^\n]/g, '');
      const advice = 'Name its true encoding in the XML declaration, or export it again';
      throw new Error(`the text is not ${encoding.toUpperCase()}. ${advice}`, { cause });
    }
  }
}

function parserFor(handler: XmlHandler): sax.SAXParser {
  const parser = sax.parser(true);
  Object.assign(parser.ENTITIES, CONTROL_REFERENCES);
  let depth = 0;
  let hasRoot = false;
  return Object.assign(parser, {
    onopentag({ name, attributes }: sax.Tag): void {
      hasRoot = true;
      if (++depth > LIMITS.xmlDepth) throw pastLimit('the XML has', LIMITS.xmlDepth, 'levels');
      handler.open(name, attributes);
    },
    onclosetag(name: string): void {
      depth--;
      handler.close(name);
    },
    ontext: (text: string) => handler.text(text),
    oncdata: (text: string) => handler.text(text),
    onend(): void {
      if (!hasRoot) throw new Error('the file has no XML element');
    },
    onerror(error: Error): void {
      throw explained(error);
    },
  });
}

/** Reads a file, which may be gzipped. It pauses after each piece, for the caller to take what the handler has gathered. */
export async function* parseXml(path: string, handler: XmlHandler): AsyncGenerator<void> {
  const parser = parserFor(handler);
  const file = createReadStream(path);
  try {
    for await (const text of decoded(unzipped(file))) {
      parser.write(text);
      yield;
    }
    parser.close();
  } catch (error) {
    const isGzipFault = (error as NodeJS.ErrnoException).code?.startsWith('Z_');
    const cause = isGzipFault ? `the gzip file is damaged (${messageOf(error)})` : error;
    throw inContext(`${path}, line ${parser.line + 1}`, cause);
  } finally {
    file.destroy();
  }
}
