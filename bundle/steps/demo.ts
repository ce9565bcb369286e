// Trains the demo, on a GPU in bfloat16, and sees that it learns.
import type { Step } from '../step.js';

/** On a CPU it reaches 99 or more. */
const LEAST_BLEU = 95;
const QUICK =
  '--after 20u --disp-freq 10u --mini-batch 16 --lr-warmup 10 --valid-metrics ce-mean-words';

function numbersIn(lines: string[], pattern: RegExp): number[] {
  return lines.flatMap((line) => pattern.exec(line)?.[1] ?? []).map(Number);
}

export const demo: Step = {
  title: 'Demo',
  async run(context) {
    const { isQuick } = context.check;
    const flags = [
      ...(context.hasGpu ? ['--cpu-threads', '0', '--devices', '0', '--fp16'] : []),
      ...(isQuick ? QUICK.split(' ') : []),
    ];
    const { lines, stdout } = await context.script('dist/demo/demo.js', flags, {
      onLine: (line) => /Backend: |Ep\. \d/.test(line) && context.log(line),
    });
    context.log(...stdout.trimEnd().split('\n'));

    const costs = numbersIn(lines, / Cost (\S+)/);
    const change = `The cost went from ${costs[0]?.toFixed(3)} to ${costs.at(-1)?.toFixed(3)}`;
    if (!(costs.at(-1)! < costs[0])) throw new Error(change);
    if (isQuick) return change;
    const bleu = numbersIn(lines, /\[valid\].* bleu : (\S+)/).at(-1) ?? NaN;
    if (!(bleu >= LEAST_BLEU)) throw new Error(`${change}, but BLEU is ${bleu}, not ${LEAST_BLEU}`);
    return `${change}, and BLEU is ${bleu}`;
  },
};
