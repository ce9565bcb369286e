// Validation cost against time, for the Multi30k recipe and for Adam here and in PyTorch: the plot in the manual.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseLogLine } from '#dist/report/log-line.js';
import { corpus, graphgroup, type LogLine, train, translationBleu } from './commands.js';
import { type Curve, plot } from './plot.js';

const PLOT = 'docs/convergence.svg';
const EACH_EPOCH = '--cpu-threads 2 --valid-freq 1e --overwrite';
const ADAM_EPOCHS = 14;
/** The first costs are far above the others, and would flatten them. */
const HIGHEST_COST = 3;

function validationCosts(log: LogLine[]): Curve['points'] {
  return log.flatMap(({ text, seconds }) => {
    const line = parseLogLine(text);
    return line?.kind === 'valid' ? [{ x: seconds / 60, y: line.value }] : [];
  });
}

function trainRecipe(model: string): Promise<LogLine[]> {
  const files = (...names: string[]): string[] => names.map((name) => join(corpus, 'bpe', name));
  // prettier-ignore
  return graphgroup([
    'train', '-c', 'configs/multi30k.yml', '-m', model, ...EACH_EPOCH.split(' '),
    '--train-sets', ...files('train.en', 'train.de'),
    '--valid-sets', ...files('valid.en', 'valid.de'),
    '--vocabs', `${model}.vocab.yml`, `${model}.vocab.yml`,
  ]);
}

function peerCosts(seconds: number): Curve['points'] {
  const python = execFileSync('bench/peers/python.sh', { encoding: 'utf8' }).trim();
  const args = ['-B', 'bench/peers/torch_convergence.py', join(corpus, 'bpe'), String(seconds)];
  // As in torch-cpu.sh.
  const env = { ...process.env, MALLOC_MMAP_MAX_: '0', MALLOC_TRIM_THRESHOLD_: '8000000000' };
  return execFileSync(python, args, { encoding: 'utf8', env })
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as { seconds: number; cost: number })
    .map((line) => ({ x: line.seconds / 60, y: line.cost }));
}

export async function reportConvergence(folder: string): Promise<void> {
  const model = join(folder, 'recipe.npz');
  const recipe = validationCosts(await trainRecipe(model));
  for (const set of ['valid', 'test2016'])
    console.log(`The recipe's BLEU on ${set}: ${(await translationBleu(model, set)).toFixed(2)}`);
  const adam = await train(join(folder, 'adam.npz'), `${EACH_EPOCH} --after ${ADAM_EPOCHS}e`);
  const curves = [
    { name: 'multi30k.yml', points: recipe },
    { name: 'graphgroup, Adam', points: validationCosts(adam) },
    { name: 'PyTorch, Adam', points: peerCosts(adam.at(-1)!.seconds) },
  ];
  for (const { name, points } of curves)
    console.log(name, points.map(({ x, y }) => `${y.toFixed(3)} at ${x.toFixed(1)}`).join(', '));
  const shown = curves.map(({ name, points }) => ({
    name,
    points: points.filter(({ y }) => y <= HIGHEST_COST),
  }));
  const x = { label: 'Minutes on two cores', step: 2 };
  writeFileSync(PLOT, plot(shown, { x, y: { label: 'Validation cost per word', step: 0.25 } }));
  console.log(`Wrote ${PLOT}`);
}
