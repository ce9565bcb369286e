import { expect, test } from 'vitest';
import { createLogger } from '#dist/cli/logging.js';

test.for([
  ['trace', 'trace'],
  ['debug', 'debug'],
  ['info', 'info'],
  ['warn', 'warn'],
  ['err', 'error'],
  ['error', 'error'],
  ['critical', 'error'],
  ['off', 'error'],
])('log-level %s logs from %s up', ([given, lowest]) => {
  expect(createLogger({ 'log-level': given }).level).toBe(lowest);
});
