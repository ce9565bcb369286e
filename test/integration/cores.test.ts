import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { allowedCores } from '#dist/system/cores.js';
import { expectRefusal, start } from '../support/cli.js';
import { smallRun } from '../support/small-run.js';

test.skipIf(allowedCores().length < 2)(
  '--cpu-affinity pins each device to a core of its own',
  async () => {
    const child = start(smallRun(), 'train -c small.yml --cpu-threads 2 --after 0 --cpu-affinity');
    let log = '';
    child.stderr.on('data', (data) => (log += data));
    await expect.poll(() => log, { timeout: 60_000 }).toMatch(/Up. 1 /);
    const tasks = `/proc/${child.pid}/task`;
    const lists = readdirSync(tasks).map(
      (id) => /Cpus_allowed_list:\s*(\S+)/.exec(readFileSync(`${tasks}/${id}/status`, 'utf8'))[1],
    );
    expect(lists).toEqual(expect.arrayContaining(allowedCores().slice(0, 2).map(String)));
    child.kill();
    await once(child, 'close');
  },
);

test('a core that the process may not use is refused', () =>
  expectRefusal(
    smallRun(),
    'train -c small.yml --cpu-affinity 1023',
    /"cpu-affinity" (names core 1023|needs Linux)/,
  ));
