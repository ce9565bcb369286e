// What vitest.config.js adds to the runner.
import { basename } from 'node:path';
import { BaseSequencer } from 'vitest/node';

const SLOWEST = [
  'package',
  'mpi',
  'gpu-training',
  'marian-cases',
  'emulated',
  'train',
  'walk-through',
  'onnx-export',
  'graph-groups',
  'failing-workers',
  'tensorflow',
  'killed-runs',
  'examples',
];

/** A slow file that started last would leave the other core idle. A fresh clone has no past times. */
export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    const weightOf = ({ moduleId }) => SLOWEST.toReversed().indexOf(basename(moduleId, '.test.ts'));
    // oxlint-disable-next-line unicorn/no-array-sort
    return (await super.sort(files)).toSorted((a, b) => weightOf(b) - weightOf(a));
  }
}

/** Prints why tests were skipped, where the default reporter only counts them. */
export class SkipReporter {
  constructor({ failsRun }) {
    this.failsRun = failsRun;
  }

  onTestRunEnd(modules) {
    const notes = modules
      .flatMap(({ children }) => [...children.allTests('skipped')])
      .flatMap((test) => test.result().note ?? []);
    for (const note of new Set(notes))
      console.log(`Skipped ${notes.filter((each) => each === note).length}: ${note}`);
    // CI installs every tool, but it cannot fetch the corpus.
    if (this.failsRun && notes.some((note) => !note.includes('MULTI30K_DIR'))) {
      console.error('With --mode ci, every tool that a test needs must be there.');
      process.exitCode = 1;
    }
  }
}
