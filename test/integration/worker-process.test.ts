import { expect, test } from 'vitest';
import { WorkerProcess } from '#dist/threadpool/worker-process.js';

test('a process that dies is reported with its cause', async () => {
  const module = new URL(
    'data:text/javascript,export const run = () => new Promise(() => setTimeout(() => null.x))',
  );
  await expect(new WorkerProcess('It', module, process.env).call.run()).rejects.toThrow(
    /It failed: it ended with status 1: TypeError: Cannot read/,
  );
});
