// Runs `doctor`, which ends with status 0 whatever it finds.
import type { Step } from '../step.js';

export const doctor: Step = {
  title: 'Doctor',
  async run(context) {
    const { lines } = await context.script('bin/graphgroup.js', ['doctor'], {
      onLine: (line) => context.log(line),
    });
    const backend = context.hasGpu ? 'cuda' : 'native';
    const works = context.hasGpu ? /^ +cuda on GPU \d+ +works$/ : /^ +native +works /;
    const working = lines.filter((line) => works.test(line)).length;
    const devices = Math.max(1, context.check.gpus.length);
    const summary = `The ${backend} backend works on ${working} of ${devices} devices`;
    if (working < devices) throw new Error(summary);
    return context.hasGpu ? summary : 'The native backend works';
  },
};
