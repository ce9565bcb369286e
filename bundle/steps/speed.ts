// Times training beside PyTorch, and profiles it by kernel.
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Precision } from '#dist/backends/options.js';
import { messageOf } from '#dist/common/errors.js';
import { withCommas } from '#dist/common/numbers.js';
import { peerSpeedIn, TORCH_PYTHON, trainingSpeed } from '../../bench/commands.js';
import { inRoot } from '../paths.js';
import { Skipped, type Step, type StepContext } from '../step.js';
import { allUpdates, chooseWorkload, peerArguments, trainArguments } from '../workload.js';
import { type Workload, writeText } from '../workload.js';

const HAS_TORCH = 'import importlib.util as u; print(u.find_spec("torch") is not None)';

/** At the speed that was measured. Waiting for each kernel makes it longer. */
const PROFILE_SECONDS = 10;

interface Run {
  workload: Workload;
  /** The folder of its text. */
  text: string;
  precision: Precision;
}

function prepare(context: StepContext, precision: Precision): Run {
  const { gpus, isQuick, scratch } = context.check;
  const workload = chooseWorkload(gpus[0], isQuick);
  const text = join(scratch, 'text');
  writeText(text, workload);
  const { size, vocabulary, words, threads } = workload;
  context.log(
    `Transformer-${size} in ${precision} on ${threads > 0 ? `${threads} CPU threads` : 'GPU 0'}, with ` +
      `${withCommas(vocabulary)} words in the vocabulary and ${withCommas(words)} in a batch.`,
  );
  return { workload, text, precision };
}

async function train(
  context: StepContext,
  run: Run,
  shown: RegExp,
  ...flags: string[]
): Promise<string[]> {
  const folder = join(context.folder, 'model');
  const args = trainArguments(run.text, run.workload, run.precision);
  await mkdir(folder);
  try {
    const { lines } = await context.script(
      'bin/graphgroup.js',
      [...args, '--model', join(folder, 'model.npz'), ...flags],
      { onLine: (line) => shown.test(line) && context.log(line.replace(/^\[[^\]]*\] /, '')) },
    );
    return lines;
  } finally {
    // A checkpoint of Transformer-base takes a gigabyte.
    await rm(folder, { recursive: true, force: true });
  }
}

async function timeGraphgroup(context: StepContext, run: Run): Promise<number> {
  context.log('The first line of costs is the warm-up, which does not count.');
  const lines = await train(context, run, /Backend: |Ep\. \d|runs in JavaScript/);
  if (lines.some((line) => / Cost -?(nan|inf)/i.test(line)))
    throw new Error('A cost is not finite');
  const speed = trainingSpeed(lines.map((text) => ({ text })));
  if (!(speed > 0)) throw new Error("graphgroup's log has no speeds");
  return speed;
}

async function timePeer(context: StepContext, { text, workload, precision }: Run): Promise<number> {
  const script = inRoot('bench/peers/torch_transformer.py');
  const { stdout } = await context.program(
    [TORCH_PYTHON, script, ...peerArguments(text, workload, precision)],
    // Keeping freed memory in the process makes PyTorch faster on a CPU.
    { env: context.hasGpu ? {} : { MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: '8000000000' } },
  );
  context.log(stdout.trim());
  return peerSpeedIn(stdout);
}

async function hasTorch(context: StepContext): Promise<boolean> {
  const answer = await context.program([TORCH_PYTHON, '-c', HAS_TORCH]).catch((error) => {
    context.log(messageOf(error));
  });
  return answer?.stdout.trim() === 'True';
}

function needDevice(context: StepContext, precision: Precision): void {
  if (precision !== 'float32' && !context.hasGpu) throw new Skipped('It needs a GPU');
}

function formatSpeed(speed: number): string {
  return `${withCommas(Math.round(speed))} target words a second`;
}

export function graphgroupSpeed(precision: Precision): Step {
  return {
    title: `graphgroup's speed in ${precision}`,
    async run(context) {
      needDevice(context, precision);
      const speed = await timeGraphgroup(context, prepare(context, precision));
      context.check.speeds.set(precision, speed);
      return formatSpeed(speed);
    },
  };
}

export function peerSpeed(precision: Precision): Step {
  return {
    title: `PyTorch's speed in ${precision}`,
    async run(context) {
      needDevice(context, precision);
      if (!(await hasTorch(context)))
        throw new Skipped(`${TORCH_PYTHON} has no PyTorch. Set TORCH_PYTHON to a Python that has`);
      const speed = await timePeer(context, prepare(context, precision));
      const ours = context.check.speeds.get(precision);
      if (ours === undefined) return formatSpeed(speed);
      return `${formatSpeed(speed)}. graphgroup is ${(ours / speed).toFixed(2)} times as fast`;
    },
  };
}

/** A profile includes the first update, which loads the GPU's code, so it needs many more beside it. */
function profiledUpdates(context: StepContext, { workload, precision }: Run): number {
  const speed = context.check.isQuick ? 0 : (context.check.speeds.get(precision) ?? 0);
  const fitting = Math.round((PROFILE_SECONDS * speed) / workload.words);
  return Math.max(allUpdates(workload), fitting);
}

export const profile: Step = {
  title: 'Profile by kernel',
  async run(context) {
    const run = prepare(context, context.hasGpu ? 'bfloat16' : 'float32');
    const flags = ['--profile', '--after', `${profiledUpdates(context, run)}u`];
    const lines = await train(context, run, /\[profile\]/, ...flags);
    // The table begins with its header, and then the kernel that took longest.
    const longest = lines.filter((line) => line.includes('[profile]'))[1];
    const [, kernel, share] = /\[profile\] (.+?) +[\d.]+ +([\d.]+%)/.exec(longest ?? '') ?? [];
    if (!kernel) throw new Error("graphgroup's log has no profile");
    return `In ${run.precision}, ${kernel} takes longest, with ${share} of the time`;
  },
};
