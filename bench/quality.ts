// One epoch of Transformer-Tiny in each way of training: a table, and the plot in the manual.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseLogLine } from '#dist/report/log-line.js';
import { type LogLine, train, twoRanks, validationCost } from './commands.js';
import { plot } from './plot.js';
import { trainWithSlowWorker } from './slow-worker.js';

const ONE_EPOCH = '--after 1e --disp-freq 10u --valid-freq 1e';
const PLOT = 'docs/cost.svg';

function costLines(log: LogLine[]): { update: number; cost: number; staleness: number }[] {
  return log
    .map(({ text }) => parseLogLine(text))
    .filter((line) => line?.kind === 'cost')
    .map(({ update, values }) => ({ update, cost: values.cost!, staleness: values.staleness! }));
}

export async function reportQuality(folder: string): Promise<void> {
  const model = join(folder, 'scratch.npz');
  const on = (workers: number, ...flags: string[]): Promise<LogLine[]> =>
    train(model, [ONE_EPOCH, '--cpu-threads', workers, ...flags].join(' '));
  const plotted = {
    synchronous: await on(8, '--sync-sgd'),
    "Marian's algorithm": await on(8, '--async-accumulate 1 --async-lookahead 0'),
    asynchronous: await on(8),
  };
  const curves = Object.entries(plotted).map(([name, log]) => ({
    name,
    points: costLines(log).map(({ update, cost }) => ({ x: update, y: cost })),
  }));
  writeFileSync(
    PLOT,
    plot(curves, {
      x: { label: 'Updates', step: 50 },
      y: { label: 'Training cost per word, on 8 workers', step: 1 },
    }),
  );

  const runs = {
    ...Object.fromEntries(
      Object.entries(plotted).map(([name, log]) => [`8 workers, ${name}`, log]),
    ),
    '2 workers': await on(2),
    '4 workers': await on(4),
    '16 workers': await on(16),
    '2 ranks': await train(model, `${ONE_EPOCH} --cpu-threads 1`, twoRanks()),
    '2 workers, one slow': await trainWithSlowWorker(model, ONE_EPOCH),
  };
  const rows = Object.entries(runs).map(([name, log]) => {
    const [cost, lines] = [validationCost(log), costLines(log)];
    const staleness = lines.reduce((total, line) => total + line.staleness, 0) / lines.length;
    const excess = 100 * (cost / validationCost(plotted.synchronous) - 1);
    return [
      name,
      { cost, 'over synchronous': `${excess.toFixed(1)}%`, staleness: staleness.toFixed(2) },
    ];
  });
  console.table(Object.fromEntries(rows));
  console.log(`Wrote ${PLOT}`);
}
