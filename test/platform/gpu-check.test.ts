import { areReal, gpus, needEmulation, needGpus } from '../support/gpus.js';
import { readFileSync } from 'node:fs';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { tensorflowEnvironment } from '#dist/backends/tensorflow/installation.js';
import { WorkerProcess } from '#dist/threadpool/worker-process.js';
import { expectRefusal, graphgroup } from '../support/cli.js';
import { expectSameWeights } from '../support/compare.js';
import { smallRun } from '../support/small-run.js';
import { needTensorflow } from '../support/tensorflow.js';

const TRAIN = 'train -c small.yml --cpu-threads 0 --mini-batch 8 --after 1u';
const ROUNDING = { ...process.env, NVIDIA_TF32_OVERRIDE: undefined };

function checker(env = ROUNDING) {
  const module = new URL('../fixtures/checking-process.js', import.meta.url);
  const worker = new WorkerProcess('The check', module, env);
  onTestFinished(() => worker.destroy());
  return worker.call;
}

function expectWideMargin(comparisons) {
  expect(comparisons.length).toBeGreaterThan(40);
  expect(comparisons.filter(({ error, tolerance }) => !(error <= tolerance / 3))).toEqual([]);
}

describe('a sound device passes with a wide margin', () => {
  test.for(['float32', 'bfloat16'])(
    'on cuda at %s, in every kernel',
    async (precision, context) => {
      needGpus(context);
      const compute = { backend: 'cuda', gpu: gpus[0], precision };
      const { comparisons, called, tensors, notices } = await checker().compare(compute);
      expectWideMargin(comparisons);
      const kernels = ['kernels.h', 'cuda/gpu-kernels.h'].flatMap((name) =>
        readFileSync(new URL(`../../native/${name}`, import.meta.url), 'utf8')
          .replace(/#define GG_EACH_CPU_KERNEL.*/, '')
          .match(/(?<=\bDO\()\w+/g),
      );
      expect(kernels).toEqual(expect.arrayContaining(['adamStep', 'flashAttention']));
      expect(kernels.filter((name) => !called.has(name))).toEqual([]);
      expect({ tensors, notices }).toEqual({ tensors: 0, notices: [] });
    },
  );

  test('on tensorflow', async (context) => {
    needTensorflow(context);
    const env = tensorflowEnvironment(areReal ? gpus[0] : undefined, true);
    expectWideMargin((await checker(env).compare({ backend: 'tensorflow' })).comparisons);
  });
});

describe('wrong arithmetic', () => {
  beforeEach(needEmulation);
  // CUDA's device 0 is nvidia-smi's GPU 1.
  const broken = (kernel) => ({ env: { EMULATED_BROKEN_KERNEL: kernel } });

  test.for([
    ['addRowsByGroup', '', /kernel embed computes wrongly, .* its gradient for table/],
    ['attendBackward', '--fp16', /kernel causal attention computes wrongly, .* its gradient/],
  ])(
    'in %s stops training %s, and names the kernel and the GPU',
    async ([kernel, flags, cause]) => {
      const folder = smallRun();
      const named = new RegExp(`On GPU 1 \\(Emulated GPU\\), the ${cause.source}`);
      await expectRefusal(folder, `${TRAIN} -d 0 1 ${flags}`, named, broken(kernel));
      expect(() => folder.read('model.npz')).toThrow(/ENOENT/);
    },
  );

  test('is found when it is a thousandth of a weight', () =>
    expect(checker().checkWithDrift({ backend: 'cuda', gpu: gpus[0] })).rejects.toThrow(
      /adamStep computes wrongly, with an error of 0.1% in its weights/,
    ));

  test('stops a translation', () =>
    expectRefusal(
      smallRun(),
      'translate -m end.npz -v vocab.yml vocab.yml -i test.en -d 1',
      /On GPU 1 .* kernel bestWords computes wrongly/,
      broken('findBest'),
    ));

  test("is found without the CPU's addon, while a sound GPU trains", async () => {
    const env = { EMULATED_BROKEN_KERNEL: 'gatedScan', GRAPHGROUP_INSTRUCTION_SET: 'none' };
    await expectRefusal(smallRun(), `${TRAIN} -d 1`, /kernel gatedScan computes wrongly/, { env });
    expect((await graphgroup(smallRun(), `${TRAIN} -d 0`, { env })).log).toMatch(/Backend: cuda/);
  });

  test('kernels that were not built for the GPU name the setup', () =>
    expectRefusal(smallRun(), `${TRAIN} -d 0 --optimizer-offload`, /no kernel image.*setup-cuda/, {
      env: { EMULATED_KERNEL_IMAGE: '0' },
    }));
});

describe('copies between GPUs', () => {
  beforeEach(needEmulation);
  const BOTH = `${TRAIN} -d 0 1 --sync-sgd`;
  async function train(copies) {
    const folder = smallRun();
    const { log } = await graphgroup(folder, BOTH, { env: { EMULATED_PEER_COPIES: copies } });
    return { model: folder.at('model.npz'), warnings: log.match(/(Direct c|C)opies .*/g) };
  }

  test('go through the host where direct ones lose bytes, and train the same', async () => {
    const sound = await train('');
    expect(sound.warnings).toBeNull();
    const warning = expect.stringMatching(
      /GPU 0 and GPU 1 arrive changed, so they go through the host/,
    );
    for (const copies of ['pulled', 'pushed']) {
      const { model, warnings } = await train(copies);
      expect(warnings).toEqual([warning]);
      await expectSameWeights(model, sound.model, 0);
    }
  });

  test('go through the host where there are no direct ones', async () => {
    const links = await checker({ ...process.env, EMULATED_PEER_COPIES: 'absent' }).connectGpus(
      gpus,
    );
    expect(links).toMatchObject([{ offered: false, direct: false }]);
  });

  test('stop the run where all lose bytes, with advice that works', async () => {
    const options = { env: { EMULATED_PEER_COPIES: 'all' } };
    await expectRefusal(
      smallRun(),
      BOTH,
      /even through the host. Add --optimizer-offload/,
      options,
    );
    await graphgroup(smallRun(), `${BOTH} --optimizer-offload`, options);
  });
});

test('doctor finds both faults', async (context) => {
  needEmulation(context);
  const env = {
    EMULATED_BROKEN_KERNEL: 'addRowsByGroup',
    EMULATED_PEER_COPIES: 'direct',
    GRAPHGROUP_TENSORFLOW_DIR: '/absent',
  };
  const { stdout } = await graphgroup(smallRun(), 'doctor', { env });
  expect(stdout).toMatch(/cuda on GPU 0 +works\n +cuda on GPU 1 .*kernel embed computes wrongly/);
  expect(stdout).toMatch(/Direct copies between GPU 0 and GPU 1 arrive changed/);
});
