import { filterKeys } from '../common/records.js';
import {
  count,
  list,
  type Option,
  parseBoolean,
  real,
  text,
  type Values,
} from '../config/option.js';
import { unsupportedInServing } from '../marian/unsupported.js';
import { architectureOptions } from '../models/transformer/options.js';
import { ownTranslationOptions } from '../translation/options.js';

const ORIGIN = /^[a-z][a-z\d+.-]*:\/\/[^\s/?#@*]+\/?$/i;

export const serverOptions = {
  port: count(8080, 'The port to listen on. 0 takes any free one, which the log names', {
    alias: 'p',
    max: 65_535,
  }),
  host: text(
    '127.0.0.1',
    'The address to listen on. 0.0.0.0 serves other machines too, with no password and no encryption',
    { own: true, pattern: [/^[\w.:%-]+$/, 'an address or a host name, such as 0.0.0.0'] },
  ),
  'allow-origin': list(
    text('', 'The sites whose pages may use the server, such as https://example.com', {
      own: true,
      pattern: [
        { test: (origin) => ORIGIN.test(origin) && URL.canParse(origin) },
        'a scheme and a host with no path or wildcard, such as https://example.com or http://localhost:3000',
      ],
    }),
  ),
  'allow-host': list(
    text('', 'The names that clients may call the server by, beside localhost and IP addresses', {
      own: true,
      pattern: [/^[\w.-]+$/, 'a host name with no port, such as translator.example.com'],
    }),
  ),
  'max-request-bytes': count(2 ** 20, 'Refuse a request or a message that is larger', {
    own: true,
    min: 1,
    max: 2 ** 26,
  }),
  'max-queue': count(
    10_000,
    'Refuse a request that would make more sentences than this wait for their translation',
    { own: true, min: 1 },
  ),
  'max-connections': count(1000, 'Refuse a connection while this many are open', {
    own: true,
    min: 1,
  }),
  'client-timeout': real(
    30,
    'Disconnect a client that takes more seconds than this to send a request, or to take a reply',
    { own: true, min: 0.1, max: 86_400 },
  ),
};

export type ServerOptions = Values<typeof serverOptions>;

const splitting: Option<boolean | 'auto'> = {
  parse: (value) => (value === 'auto' ? value : parseBoolean(value)),
  expected: 'true, false or auto',
  default: 'auto',
  implicit: true,
  form: 'value',
  own: true,
  help: 'Translate each sentence of a line by itself, and join the translations: true, false or auto. auto is true for raw text and a SentencePiece model, unless n-best is on',
};

/** All of translate's, but for those on its input file. */
export const servedOptions = {
  ...(filterKeys<Option<unknown>>(
    ownTranslationOptions,
    (name) => !Object.hasOwn(unsupportedInServing, name),
  ) as Omit<typeof ownTranslationOptions, 'input' | 'tsv' | 'input-types' | 'force-decode'>),
  'split-sentences': splitting,
};

export const servingOptions = { ...serverOptions, ...servedOptions, ...architectureOptions };
