// Runs graphgroup's commands and PyTorch's, and reads their speeds.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { bleu } from '#dist/validation/bleu.js';
import { splitOnWhitespace } from '#dist/validation/tokenize.js';

export const corpus = process.env.MULTI30K_DIR ?? '';

/** A Python that has PyTorch for GPUs. */
export const TORCH_PYTHON = process.env.TORCH_PYTHON ?? 'python3';

/** The flags that make Transformer-base of tiny.yml. */
export const BASE =
  '--dim-emb 512 --transformer-dim-ffn 2048 --transformer-heads 8 --enc-depth 6 --dec-depth 6';

export interface LogLine {
  text: string;
  /** Since the process was started. */
  seconds: number;
  /** Resident memory when the line came, and at its highest until then. */
  megabytes: number;
  peakMegabytes: number;
  /** All that has gone through the loopback interface until then. */
  loopbackBytes: number;
}

function memoryOf(pid: number): Pick<LogLine, 'megabytes' | 'peakMegabytes'> {
  let status = '';
  try {
    status = readFileSync(`/proc/${pid}/status`, 'utf8');
  } catch {
    // The process has ended since it wrote the line.
  }
  const field = (name: string): number =>
    (Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)?.[1] ?? 0) * 1024) / 1e6;
  return { megabytes: field('VmRSS'), peakMegabytes: field('VmHWM') };
}

function loopbackBytes(): number {
  return Number(/^\s*lo:\s*(\d+)/m.exec(readFileSync('/proc/net/dev', 'utf8'))?.[1]);
}

/** What starts a command as two ranks on this machine. With `tcp` they talk as machines would. */
export function twoRanks(transport: 'shared memory' | 'tcp' = 'shared memory'): string[] {
  const overTcp = ' --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo';
  return `mpirun -n 2 --allow-run-as-root --bind-to none${transport === 'tcp' ? overTcp : ''}`.split(
    ' ',
  );
}

export async function graphgroup(args: string[], launcher: string[] = []): Promise<LogLine[]> {
  const began = performance.now();
  const [program, ...words] = [...launcher, process.execPath, 'bin/graphgroup.js', ...args];
  const child = spawn(program, words, {
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const closed = once(child, 'close');
  const log: LogLine[] = [];
  for await (const text of createInterface(child.stderr)) {
    log.push({
      text,
      seconds: (performance.now() - began) / 1000,
      ...memoryOf(child.pid!),
      loopbackBytes: loopbackBytes(),
    });
  }
  if ((await closed)[0] !== 0) throw new Error(log.at(-1)?.text);
  return log;
}

/** Trains tiny.yml from the start, with these flags on top. */
export function train(model: string, flags: string, launcher?: string[]): Promise<LogLine[]> {
  return graphgroup(
    ['train', '-c', join(corpus, 'tiny.yml'), '-m', model, '--no-reload', ...flags.split(' ')],
    launcher,
  );
}

/** Target words a second over all of the log's cost lines but the first, which has the warm-up. */
export function trainingSpeed(log: Pick<LogLine, 'text'>[]): number {
  const windows = log
    .flatMap(({ text }) => [...text.matchAll(/Time (\S+)s : (\S+) words/g)])
    .slice(1);
  const seconds = windows.reduce((total, [, time]) => total + Number(time), 0);
  return (
    windows.reduce((total, [, time, speed]) => total + Number(time) * Number(speed), 0) / seconds
  );
}

export function validationCost(log: LogLine[]): number {
  return Number(
    /ce-mean-words : (\S+)/.exec(log.findLast(({ text }) => text.includes('[valid]'))!.text)![1],
  );
}

export function pairSpeed(...flags: string[]): number {
  return Number(
    execFileSync('bench/peers/torch-cpu.sh', [join(corpus, 'bpe'), ...flags], { encoding: 'utf8' }),
  );
}

/** Target words a second, from what torch_transformer.py has printed. */
export function peerSpeedIn(output: string): number {
  return JSON.parse(output.trim().split('\n').at(-1)!).words_per_second;
}

/** PyTorch's speed with Transformer-base on the first GPU. */
export function gpuPeerSpeed(words: number, bfloat16: boolean): number {
  const flags = `--size base --device cuda --words ${words} --warmup 40 --updates 80${bfloat16 ? ' --bf16' : ''}`;
  const output = execFileSync(
    TORCH_PYTHON,
    ['bench/peers/torch_transformer.py', join(corpus, 'bpe'), ...flags.split(' ')],
    // CUDA would otherwise number the GPUs by speed.
    { encoding: 'utf8', env: { CUDA_DEVICE_ORDER: 'PCI_BUS_ID', ...process.env } },
  );
  return peerSpeedIn(output);
}

/** With the subwords joined and no further tokenisation. */
export async function translationBleu(
  model: string,
  set: string,
  ...flags: string[]
): Promise<number> {
  const [test, output] = [join(corpus, 'bpe', set), `${model}.${set}`];
  await graphgroup([
    'translate',
    '-c',
    `${model}.decoder.yml`,
    '-i',
    `${test}.en`,
    '-o',
    output,
    ...flags,
  ]);
  const wordsOf = (file: string): string[][] =>
    readFileSync(file, 'utf8')
      .replaceAll('@@ ', '')
      .split('\n')
      .slice(0, -1)
      .map(splitOnWhitespace);
  return bleu(wordsOf(output), wordsOf(`${test}.de`));
}
