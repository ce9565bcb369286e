import { afterAll, afterEach } from 'vitest';
import { WorkerProcess } from '#dist/threadpool/worker-process.js';

/**
 * Runs the tasks of `module` in a process for the enclosing group of tests, which starts at the first call.
 * A GPU's fault lasts as long as its process, so after a task that failed or hangs the next test gets a new one.
 */
export function inProcess(module, compute, env = process.env) {
  let worker;
  let isSound = true;
  afterAll(() => worker?.destroy());
  afterEach(async () => {
    if (isSound) return;
    await worker?.destroy();
    worker = undefined;
  });
  return async (task, message) => {
    isSound = false;
    if (!worker) {
      worker = new WorkerProcess('The kernels', module, env);
      await worker.call.start(compute);
    }
    const result = await worker.call[task](message);
    isSound = true;
    return result;
  };
}
