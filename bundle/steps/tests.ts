// Steps that run the project's own tests, so that the check has their cases and their tolerances.
import { availableParallelism } from 'node:os';
import { inRoot } from '../paths.js';
import { ProgramError } from '../programs.js';
import { Skipped, type Step, type StepContext } from '../step.js';
import { EVENT_PREFIX, type TestEvent } from '../test-events.js';

/** The starts of files' paths. */
const GPU_TESTS = 'test/platform/gpu-';
const GPU_KERNELS = [`${GPU_TESTS}kernel`, `${GPU_TESTS}precision`];
const GPU_MARIAN = 'test/platform/marian-cases.test.ts';
const LINES_OF_A_REASON = 20;

/** With a quick check, only the tests whose names match run. */
const QUICK_MARIAN = /postnorm-adam on (cuda|native)/;
const QUICK_TRAINING = /offloaded shards, device shards and the CPU/;

/** The bundle has no libtensorflow, and in a clone its tests would use up the time. */
const WITHOUT_TENSORFLOW = '^(?!.*tensorflow)';

function vitestArguments(context: StepContext, selection: string[], quick?: RegExp): string[] {
  const names = `${WITHOUT_TENSORFLOW}${context.check.isQuick && quick ? `.*${quick.source}` : ''}`;
  return [
    'run',
    ...(context.hasGpu ? ['--mode=gpu'] : ['--project=integration']),
    `--testNamePattern=${names}`,
    `--maxWorkers=${Math.ceil(availableParallelism() / 4)}`,
    `--reporter=${inRoot('build/bundle/test-events.js')}`,
    // This one tells of errors outside tests.
    '--reporter=dot',
    // With these two, vitest writes nothing into the bundle.
    '--configLoader=runner',
    '--no-cache',
    ...selection,
  ];
}

async function runTests(
  context: StepContext,
  selection: string[],
  quick?: RegExp,
): Promise<string> {
  const running = new Set<string>();
  const counts = { passed: 0, failed: 0, skipped: 0 };
  const tally = (): string =>
    `${counts.passed} passed, ${counts.failed} failed, ${counts.skipped} skipped`;
  const otherLines: string[] = [];

  function onLine(line: string): void {
    const start = line.indexOf(EVENT_PREFIX);
    if (start < 0) return void otherLines.push(line);
    const { name, state, reasons }: TestEvent = JSON.parse(line.slice(start + EVENT_PREFIX.length));
    if (state === 'pending') return void running.add(name);
    running.delete(name);
    // A test that the pattern leaves out has no reason.
    if (state === 'skipped' && reasons.length === 0) return;
    counts[state]++;
    const explanation = reasons.flatMap((reason) => reason.split('\n').slice(-LINES_OF_A_REASON));
    context.log(`${state.padEnd(8)}${name}`, ...explanation.map((text) => `          ${text}`));
    context.showProgress(tally());
  }

  try {
    const args = vitestArguments(context, selection, quick);
    await context.script('node_modules/vitest/vitest.mjs', args, { onLine });
  } catch (error) {
    if (!(error instanceof ProgramError)) throw error;
    context.log(...[...running].map((name) => `unfinished: ${name}`));
    throw new ProgramError(`${tally()}; ${error.ending}`, counts.failed > 0 ? [] : otherLines);
  }
  if (counts.passed === 0) throw new ProgramError('No test ran', otherLines);
  return tally();
}

export const kernels: Step = {
  title: 'Kernels',
  run: (context) =>
    runTests(context, context.hasGpu ? GPU_KERNELS : ['test/integration/kernels.test.ts']),
};

export const marian: Step = {
  title: 'Runs recorded from Marian',
  run: (context) =>
    runTests(
      context,
      [context.hasGpu ? GPU_MARIAN : 'test/integration/marian-cases.test.ts'],
      QUICK_MARIAN,
    ),
};

export const training: Step = {
  title: 'Training on GPUs',
  async run(context) {
    if (!context.hasGpu) throw new Skipped('It needs a GPU');
    const exclusions = GPU_KERNELS.map((start) => `--exclude=${start}*`);
    return runTests(context, [GPU_TESTS, ...exclusions], QUICK_TRAINING);
  },
};
