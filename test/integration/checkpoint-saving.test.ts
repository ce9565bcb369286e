import { execFile } from 'node:child_process';
import { once } from 'node:events';
import fs, { existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { nativeKernels } from '#dist/backends/native/addon.js';
import { silentLogger } from '#dist/common/logger.js';
import { withModelClaimed } from '#dist/training/checkpoint/lock.js';
import { contentsOf, storedCheckpoint, trainerIn } from '../support/checkpoints.js';
import { expectRefusal, start } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { recordingLogger } from '../support/groups.js';

const claim = (folder, use = async () => {}, logger = silentLogger()) =>
  withModelClaimed(folder.at('model.npz'), logger, use);

test('a full disk ends the command with an error that names the file', async () => {
  const folder = storedCheckpoint();
  const before = contentsOf(folder);
  const bin = fileURLToPath(new URL('../../bin/graphgroup.js', import.meta.url));
  // In kilobytes: room for the model, but not for the optimizer file.
  const limited = ['-c', 'ulimit -f 20; exec "$0" "$@"', process.execPath, bin];
  await expect(
    promisify(execFile)('bash', [...limited, 'train', '--after', '7u'], { cwd: folder.path }),
  ).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Error: Cannot save model.npz: .*optimizer.npz: EFBIG/),
  });
  expect(contentsOf(folder)).toEqual(before);
});

describe.runIf(nativeKernels().addon)('a second run on a model', () => {
  test('is refused in the same process, also through a link, and touches nothing', async () => {
    const folder = storedCheckpoint();
    const link = scratch().at('link');
    symlinkSync(folder.path, link);
    await claim(folder, async () => {
      fs.mkdirSync(folder.at('model.npz.saving'));
      const before = contentsOf(folder);
      for (const model of [folder.at('model.npz'), `${link}/model.npz`]) {
        await expect(trainerIn(folder, { model }).train()).rejects.toThrow(
          `Another run is training ${model}.`,
        );
      }
      expect(contentsOf(folder)).toEqual(before);
      await withModelClaimed(folder.at('other.npz'), silentLogger(), async () => {});
    });
    expect(readdirSync(folder.path).filter((name) => name.endsWith('.lock'))).toEqual([]);
  });

  test('is refused while the first process lives, and resumes once that is killed', async () => {
    const folder = storedCheckpoint();
    const first = start(folder, 'train --after 0 --save-freq 1u');
    let log = '';
    first.stderr.on('data', (data) => (log += data));
    await expect.poll(() => log, { timeout: 60_000 }).toMatch(/Up. 9 /);
    await expectRefusal(folder, 'train -c config.yml', /Another run is training model.npz/);
    first.kill('SIGKILL');
    await once(first, 'close');

    expect(existsSync(folder.at('model.npz.lock'))).toBe(true);
    const { updates } = await trainerIn(folder, { after: '1u' }).train();
    expect(updates).toBeGreaterThanOrEqual(8);
    expect(readdirSync(folder.path)).toEqual(readdirSync(storedCheckpoint().path));
  });

  test('is refused if the first began just as an earlier one removed the lock file', async () => {
    const folder = scratch();
    const { addon } = nativeKernels();
    const real = addon.tryLockFile;
    const spy = vi.spyOn(addon, 'tryLockFile').mockImplementationOnce((descriptor) => {
      rmSync(folder.at('model.npz.lock'));
      return real(descriptor);
    });
    onTestFinished(() => spy.mockRestore());
    await claim(folder, () => expect(claim(folder)).rejects.toThrow(/Another run/));
  });

  test('cannot be noticed on a file system without locks, where the first only warns', async () => {
    const spy = vi.spyOn(nativeKernels().addon, 'tryLockFile').mockImplementation(() => {
      throw new Error('No locks available');
    });
    onTestFinished(() => spy.mockRestore());
    const { lines, logger } = recordingLogger();
    expect(await claim(scratch(), async () => 'trained', logger)).toBe('trained');
    expect(lines).toEqual([expect.stringMatching(/Cannot lock .*model.npz.*No locks available/)]);
  });
});
