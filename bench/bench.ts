// `npm run bench`: graphgroup's training speed beside PyTorch's. docs/performance.md has the method.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const ROUNDS = 3;
const corpus = process.env.MULTI30K_DIR ?? '../shared/multi30k';

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** Target words a second from update 21 to 120. */
function trainingSpeed(): number {
  const folder = mkdtempSync(join(tmpdir(), 'graphgroup-bench-'));
  const flags = '--cpu-threads 2 --after 120u --disp-freq 20u'.split(' ');
  const args = ['train', '-c', join(corpus, 'tiny.yml'), '-m', join(folder, 'model.npz'), ...flags];
  const { stderr, status } = spawnSync(process.execPath, ['bin/graphgroup.js', ...args], {
    encoding: 'utf8',
  });
  rmSync(folder, { recursive: true });
  if (status !== 0) throw new Error(stderr);
  const windows = [...stderr.matchAll(/Time (\S+)s : (\S+) words/g)].slice(1);
  const seconds = windows.reduce((total, [, time]) => total + Number(time), 0);
  return (
    windows.reduce((total, [, time, speed]) => total + Number(time) * Number(speed), 0) / seconds
  );
}

function pairSpeed(): number {
  const output = execFileSync('bench/peers/torch-cpu.sh', [join(corpus, 'bpe')], {
    encoding: 'utf8',
  });
  return (JSON.parse(output) as { pair: number }).pair;
}

if (!existsSync(join(corpus, 'tiny.yml'))) {
  console.error('Set MULTI30K_DIR to the folder that docs/performance.md describes.');
  process.exit(1);
}
const rounds = Array.from({ length: ROUNDS }, () => ({ ours: trainingSpeed(), pair: pairSpeed() }));
console.table({
  'Transformer-Tiny, words/s': {
    graphgroup: Math.round(median(rounds.map(({ ours }) => ours))),
    'PyTorch pair': median(rounds.map(({ pair }) => pair)),
    ratio: median(rounds.map(({ ours, pair }) => ours / pair)).toFixed(2),
  },
});
