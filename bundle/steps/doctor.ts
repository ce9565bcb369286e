import type { Step } from '../step.js';

/** What `doctor` says is for the reader. It is the tests that pass or fail. */
export const doctor: Step = {
  title: 'Doctor',
  async run(context) {
    await context.script('bin/graphgroup.js', ['doctor'], { onLine: (line) => context.log(line) });
    return 'Its findings are below';
  },
};
