// The training run that is timed: its sizes, its text, and the flags that give it to each program.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import type { Gpu } from '#dist/backends/gpus.js';
import type { Precision } from '#dist/backends/options.js';
import { range } from '#dist/common/numbers.js';
import { Random } from '#dist/common/random.js';
import { BASE } from '../bench/commands.js';

export interface Workload {
  size: 'base' | 'tiny';
  vocabulary: number;
  /** Words in a batch, on each side. */
  words: number;
  /** Updates that are not timed. Three times as many follow them. */
  warmUp: number;
  /** 0 means the first GPU. */
  threads: number;
}

const MODELS = {
  base: BASE,
  tiny: '--dim-emb 128 --transformer-dim-ffn 256 --transformer-heads 4 --enc-depth 4 --dec-depth 4',
};
/** What the peer does too. It neither clips gradients nor smooths weights. */
const RECIPE =
  '--transformer-ffn-activation relu --tied-embeddings-all --transformer-dropout 0.1 --label-smoothing 0.1 ' +
  '--learn-rate 0.0003 --optimizer-params 0.9 0.98 1e-9 --clip-norm 0 --cost-type ce-mean-words --seed 1';

const TIMED_WINDOWS = 3;
/** PyTorch's logits alone take about half of this for 25,000 words. */
const LARGE_GPU_MEGABYTES = 38_000;
const MOST_THREADS = 4;
const LENGTHS = { shortest: 5, longest: 45, mostDifference: 3 };
const MEAN_LENGTH = (LENGTHS.shortest + LENGTHS.longest) / 2;
/** With fewer, a batch would mix many lengths, and PyTorch would compute on much padding. */
const FEWEST_PAIRS = 10_000;

export function chooseWorkload(gpu: Gpu | undefined, isQuick: boolean): Workload {
  const threads = gpu ? 0 : Math.min(availableParallelism(), MOST_THREADS);
  if (isQuick) return { size: 'tiny', vocabulary: 1000, words: 128, warmUp: 1, threads };
  if (!gpu) return { size: 'base', vocabulary: 8000, words: 256 * threads, warmUp: 1, threads };
  const words = gpu.megabytes >= LARGE_GPU_MEGABYTES ? 25_000 : 6000;
  return { size: 'base', vocabulary: 32_000, words, warmUp: 20, threads };
}

export function allUpdates({ warmUp }: Workload): number {
  return (1 + TIMED_WINDOWS) * warmUp;
}

function pairCount(workload: Workload): number {
  const words = workload.words * allUpdates(workload);
  return Math.max(FEWEST_PAIRS, Math.ceil(words / MEAN_LENGTH));
}

/**
 * Fills a new folder with train.en, train.de and vocab.txt, enough for the run in one epoch. As in
 * real text, a sentence and its translation have similar lengths, which keeps PyTorch's padding small.
 */
export function writeText(folder: string, workload: Workload): void {
  if (existsSync(join(folder, 'vocab.txt'))) return;
  const random = new Random(1);
  const words = range(workload.vocabulary - 2).map((i) => `w${i}`);
  // Ranks that are uniform in their logarithm follow Zipf's law.
  const word = (): string => words[Math.floor(words.length ** random.uniform())];
  const line = (length: number): string => `${Array.from({ length }, word).join(' ')}\n`;
  const { shortest, longest, mostDifference } = LENGTHS;
  const lengths = range(pairCount(workload)).map(
    () => shortest + random.below(longest - shortest + 1),
  );
  const near = (length: number): number =>
    length - mostDifference + random.below(2 * mostDifference + 1);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'train.de'), lengths.map(line).join(''));
  writeFileSync(join(folder, 'train.en'), lengths.map(near).map(line).join(''));
  writeFileSync(join(folder, 'vocab.txt'), ['</s>', '<unk>', ...words].join('\n'));
}

/** Its log has one cost line for the warm-up, and then one for each timed window. */
export function trainArguments(text: string, workload: Workload, precision: Precision): string[] {
  const { size, words, warmUp, threads } = workload;
  const flags = [
    MODELS[size],
    RECIPE,
    threads > 0
      ? `--cpu-threads ${threads}`
      : `--backend cuda --devices 0 --precision ${precision}`,
    // The whole text is sorted at once, as the peer sorts it.
    `--mini-batch-words ${words} --mini-batch ${pairCount(workload)} --maxi-batch 1`,
    `--disp-freq ${warmUp}u --after ${allUpdates(workload)}u --overwrite`,
  ];
  return [
    'train',
    '--train-sets',
    join(text, 'train.en'),
    join(text, 'train.de'),
    '--vocabs',
    join(text, 'vocab.txt'),
    join(text, 'vocab.txt'),
    ...flags.join(' ').split(' '),
  ];
}

export function peerArguments(text: string, workload: Workload, precision: Precision): string[] {
  const { size, words, warmUp, threads } = workload;
  const flags = [
    `--size ${size} --words ${words} --warmup ${warmUp} --updates ${TIMED_WINDOWS * warmUp}`,
    threads > 0 ? `--threads ${threads}` : '--device cuda',
    ...(precision === 'bfloat16' ? ['--bf16'] : []),
  ];
  return [text, '--vocab', join(text, 'vocab.txt'), ...flags.join(' ').split(' ')];
}
