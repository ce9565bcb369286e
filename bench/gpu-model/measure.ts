// Runs graphgroup's updates and PyTorch's where they are only counted.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TrainerOptions } from '#dist/index.js';
import type { CountedRun, Lengths, RunRequest } from './counted-run.js';
import type { Launch } from './counter.js';
import { countingEnvironment } from './environment.js';
import { generateSentences, type Workload } from './sentences.js';

/** The blocks of each launch that run, to find its bytes. */
export const SAMPLE_SIZE = 16;

export interface PeerCounts {
  version: string;
  launches: Launch[];
  waits: number;
  /** Of both sides, with the padding. */
  paddedWords: number;
}

/** Writes a corpus, and returns the options that train Transformer-base on it as the peer does. */
export function prepare(folder: string, workload: Workload): TrainerOptions {
  const prefix = join(mkdtempSync(join(folder, 'corpus-')), 'sentences');
  generateSentences(prefix, workload);
  return {
    task: ['transformer-base'],
    'train-sets': [`${prefix}.src`, `${prefix}.trg`],
    vocabs: [`${prefix}.txt`, `${prefix}.txt`],
    'mini-batch-fit': false,
    'mini-batch-words': workload.words,
    // The peer keeps no average of its weights.
    'exponential-smoothing': 0,
    backend: 'cuda',
    devices: ['0'],
    fp16: true,
    seed: 1,
  };
}

export function countOurs(folder: string, request: RunRequest): CountedRun {
  const own = mkdtempSync(join(folder, 'run-'));
  const output = join(own, 'counts.json');
  const options = { ...request.options, model: join(own, 'model.npz') };
  const script = fileURLToPath(new URL('counted-run.js', import.meta.url));
  execFileSync(process.execPath, [script, JSON.stringify({ ...request, options }), output], {
    env: countingEnvironment(request.sampleSize > 0 ? 'traced' : 'plain'),
    stdio: 'inherit',
  });
  return JSON.parse(readFileSync(output, 'utf8'));
}

export function countPeer(folder: string, batches: Lengths[], vocabulary: number): PeerCounts {
  const input = join(folder, 'batches.json');
  writeFileSync(input, JSON.stringify(batches));
  const python = execFileSync('bench/peers/python.sh', { encoding: 'utf8' }).trim();
  const args = ['-B', 'bench/peers/torch_step_model.py', input, '--vocabulary', `${vocabulary}`];
  const output = execFileSync(python, args, { encoding: 'utf8', maxBuffer: Infinity });
  return JSON.parse(output.trim().split('\n').at(-1)!);
}
