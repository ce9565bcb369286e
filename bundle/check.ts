// The bundle's `check`. docs/gpu-bundle.md describes it. This process only starts others and writes the
// report, so that nothing that hangs or crashes can keep it from its time limit.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import yargs from 'yargs';
import { messageOf } from '#dist/common/errors.js';
import { VERSION } from '#dist/common/version.js';
import { PARTS, planStages } from './plan.js';
import { killPrograms } from './programs.js';
import { Report } from './report.js';
import { type Check, runStep } from './step.js';

const options = yargs(process.argv.slice(2))
  .scriptName('check')
  .usage('Checks and times graphgroup on this machine, and writes a report.')
  .options({
    report: {
      type: 'string',
      default: 'graphgroup-report.md',
      requiresArg: true,
      describe: 'Where the report is written',
    },
    rebuild: {
      type: 'boolean',
      default: false,
      describe: "Compile the kernels with this machine's nvcc, even if the prebuilt ones load",
    },
    only: {
      type: 'array',
      choices: PARTS,
      requiresArg: true,
      describe: 'Run these parts alone',
    },
    quick: {
      type: 'boolean',
      default: false,
      describe: 'Run fewer tests, a few updates of the demo, and time a tiny model',
    },
    seconds: {
      type: 'number',
      default: 465,
      requiresArg: true,
      describe: 'The time limit, which the steps share',
    },
  })
  .check(
    ({ seconds }) =>
      (seconds > 0 && seconds <= 86_400) || '--seconds must be above 0, and at most 86400',
  )
  .check(({ report }) => typeof report === 'string' || 'Give --report only once')
  .version(VERSION)
  .strict()
  .parseSync();

function openCheck(): Check {
  try {
    const title = `graphgroup ${VERSION}, checked on ${new Date().toUTCString()}`;
    return {
      report: new Report(resolve(options.report), title),
      scratch: mkdtempSync(join(tmpdir(), 'graphgroup-check-')),
      isQuick: options.quick,
      forcesRebuild: options.rebuild,
      gpus: [],
      cublas: '',
      speeds: new Map(),
    };
  } catch (error) {
    console.error(`The check cannot write its files: ${messageOf(error)}`);
    console.error('--report names the report, and TMPDIR the folder for all others.');
    process.exit(1);
  }
}

function finish({ report, scratch }: Check, verdict: string): never {
  killPrograms();
  report.conclude(verdict);
  console.log(`\n${report.formatOverview()}\n\nThe whole report is in ${report.path}`);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  process.exit(report.hasFailures ? 1 : 0);
}

const check = openCheck();
const { report } = check;
process.on('exit', killPrograms);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
  process.on(signal, () => finish(check, `The check was stopped by ${signal}.`));
// The report is still wanted if the terminal or the pipe has gone.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
if (options.quick) report.note('This was a quick check, whose speeds mean little.');

const stages = planStages(options.only ?? PARTS).map(({ steps, endsBy }) => ({
  steps: steps.map((step) => ({ step, section: report.addSection(step.title) })),
  // The clock of `performance.now()` starts with the process.
  deadline: 1000 * options.seconds * endsBy,
}));
for (const { steps, deadline } of stages)
  await Promise.all(steps.map(({ step, section }) => runStep(step, check, section, deadline)));

const duration = `${Math.round(performance.now() / 1000)} seconds`;
finish(check, `The check ${report.hasFailures ? 'FAILED' : 'passed'}, in ${duration}.`);
