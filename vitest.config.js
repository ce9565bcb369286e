// The three tiers are projects. `--mode` changes how they run:
//   long  only the tests tagged "long", which every other run but `gpu` leaves out
//   gpu   the tests of GPUs and Marian's recorded runs, on this machine's real GPUs
//   ci    a test that skips for want of a tool fails the run
import { defineConfig } from 'vitest/config';
import { SkipReporter, SlowestFirst } from './test/support/runner.js';

const TIERS = [
  // Unit tests see no addon, whether or not one has been built.
  { name: 'unit', env: { GRAPHGROUP_INSTRUCTION_SET: 'none' } },
  { name: 'integration' },
  { name: 'platform', globalSetup: 'test/support/build-emulation.ts' },
];

const ON_REAL_GPUS = {
  name: 'gpu',
  include: ['test/*/{gpu-*,marian-cases}.test.ts'],
  provide: { realGpus: true },
};

const TAGS_OF_MODE = { long: ['long'], gpu: [] };

// With `extends`, a project would copy maxWorkers from below, and ignore --maxWorkers.
function project(tier, mode) {
  return {
    test: {
      include: [`test/${tier.name}/*.test.ts`],
      tags: [{ name: 'long', description: 'Too slow for every change', timeout: 1_200_000 }],
      tagsFilter: TAGS_OF_MODE[mode] ?? ['!long'],
      // Tests run the compiled code, as its worker threads must, and Node loads it untouched.
      server: { deps: { external: [/\/dist\//] } },
      testTimeout: 120_000,
      hookTimeout: 120_000,
      ...tier,
    },
  };
}

export default defineConfig(({ mode }) => ({
  test: {
    projects: (mode === 'gpu' ? [ON_REAL_GPUS] : TIERS).map((tier) => project(tier, mode)),
    reporters: ['default', new SkipReporter({ failsRun: mode === 'ci' })],
    sequence: { sequencer: SlowestFirst },
    maxWorkers: 2,
  },
}));
