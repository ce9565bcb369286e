// Runs recorded from Marian, on the backends other than native.
import { areReal, needGpus } from '../support/gpus.js';
import { beforeEach, describe } from 'vitest';
import { names, testCase } from '../support/marian.js';
import { needTensorflow } from '../support/tensorflow.js';

// On a CPU these backends are slow, and these two cases use every kernel.
const FEW = ['postnorm-adam', 'ssru-aligned'];

for (const name of names) {
  const tags = FEW.includes(name) ? [] : ['long'];
  describe.for(['cuda', 'tensorflow'])(`${name} on %s`, { tags }, (backend) => {
    beforeEach((context) => (backend === 'cuda' ? needGpus(context) : needTensorflow(context)));
    const isOnGpu = backend === 'cuda' || areReal;
    testCase(
      name,
      `--backend ${backend} ${isOnGpu ? '--cpu-threads 0 --devices 0' : '--cpu-threads 1'}`,
    );
  });
}
