// What a step of the check is given, and how it is run.
import { mkdtemp } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import type { Gpu } from '#dist/backends/gpus.js';
import type { Precision } from '#dist/backends/options.js';
import { messageOf } from '#dist/common/errors.js';
import { inRoot } from './paths.js';
import { type Output, run, type RunOptions } from './programs.js';
import type { Report, Section } from './report.js';

/** What the steps share. Earlier steps fill in what later ones need. */
export interface Check {
  readonly report: Report;
  /** It is removed at the end. */
  readonly scratch: string;
  readonly isQuick: boolean;
  readonly forcesRebuild: boolean;
  gpus: Gpu[];
  /** The folder of the cuBLAS that graphgroup is to load. */
  cublas: string;
  /** graphgroup's, in target words a second. */
  readonly speeds: Map<Precision, number>;
}

export interface Step {
  title: string;
  /** Resolves to the summary if the step has passed. */
  run(context: StepContext): Promise<string>;
}

/** Thrown by a step that has nothing to do on this machine. */
export class Skipped extends Error {}

export class StepContext {
  constructor(
    readonly check: Check,
    private readonly section: Section,
    /** This step's own. */
    readonly folder: string,
    /** On the clock of `performance.now()`. */
    readonly deadline: number,
  ) {}

  get hasGpu(): boolean {
    return this.check.gpus.length > 0;
  }

  /** Adds lines to this step's part of the report. */
  log(...lines: string[]): void {
    this.check.report.update(this.section, { details: [...this.section.details, ...lines] });
  }

  showProgress(summary: string): void {
    this.check.report.update(this.section, { summary });
  }

  /** Runs a program of the machine's, with the machine's own libraries. */
  program(command: string[], options: Partial<RunOptions> = {}): Promise<Output> {
    const env = {
      // CUDA would otherwise number the GPUs by speed, and PyTorch's first might not be nvidia-smi's.
      CUDA_DEVICE_ORDER: 'PCI_BUS_ID',
      ...process.env,
      TMPDIR: this.folder,
      NO_COLOR: '1',
      ...options.env,
    };
    return run(command, { deadline: this.deadline, ...options, env });
  }

  /** Runs one of the project's scripts, where it can load cuBLAS. */
  script(path: string, args: string[] = [], options: Partial<RunOptions> = {}): Promise<Output> {
    const libraries = [process.env.LD_LIBRARY_PATH, this.check.cublas].filter(Boolean);
    const env = { LD_LIBRARY_PATH: libraries.join(delimiter) || undefined, ...options.env };
    return this.program([process.execPath, inRoot(path), ...args], { ...options, env });
  }
}

/** Never rejects: a failure goes into the report. */
export async function runStep(
  step: Step,
  check: Check,
  section: Section,
  deadline: number,
): Promise<void> {
  const began = performance.now();
  const { report } = check;
  report.update(section, { state: 'running' });
  try {
    const folder = await mkdtemp(join(check.scratch, 'step-'));
    const summary = await step.run(new StepContext(check, section, folder, deadline));
    report.update(section, { state: 'passed', summary });
  } catch (error) {
    const [summary, ...more] = messageOf(error).split('\n');
    const state = error instanceof Skipped ? 'skipped' : 'FAILED';
    report.update(section, { state, summary, details: [...section.details, ...more] });
  }
  report.update(section, { seconds: (performance.now() - began) / 1000 });
  console.error(`${section.title}: ${section.state}. ${section.summary}`);
}
