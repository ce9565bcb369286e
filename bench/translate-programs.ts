// Runs graphgroup and CTranslate2 on a translation task, on two cores, and reads their times.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { splitWords } from '#dist/data/vocabulary.js';
import { countWords, linesOf, runPython, type Task } from './translate-task.js';

export interface Run {
  /** The translations, as pieces. */
  lines: string[];
  /** From when the model is loaded until the last line is written, by the program's own clock. */
  seconds: number;
  /** The rest of the process's life. */
  startUpSeconds: number;
}

export type Program = (beam: number) => Run;

/** Sentences in a batch: CTranslate2's fastest on the validation text. */
const PEER_BATCH = 128;
/**
 * graphgroup ends a translation at three times its source's length, and CTranslate2 has only one
 * limit for all. With this one, both write about as many words in the lines that loop.
 */
const PEER_MAX_LENGTH = 64;

function timed(
  [program, ...args]: string[],
  output: string,
  secondsIn: (log: string, lines: string[]) => number,
): Run {
  const began = performance.now();
  const { error, status, stderr } = spawnSync(program, args, { encoding: 'utf8' });
  const whole = (performance.now() - began) / 1000;
  if (status !== 0) throw error ?? new Error(`${program} failed: ${stderr}`);
  const lines = linesOf(output);
  const seconds = secondsIn(stderr, lines);
  return { lines, seconds, startUpSeconds: whole - seconds };
}

/** `checkout` is a built clone of graphgroup. */
export function graphgroupProgram(task: Task, flags: string[], checkout = '.'): Program {
  const output = join(task.folder, 'graphgroup.txt');
  const command = [
    [process.execPath, join(checkout, 'bin/graphgroup.js'), 'translate'],
    ['-m', task.model, '-v', task.vocabulary, task.vocabulary, '-i', task.input],
    '--no-spm-encode --no-spm-decode --cpu-threads 2'.split(' '),
    ['-o', output, ...flags],
  ].flat();
  return (beam) =>
    timed([...command, '-b', `${beam}`], output, (log) =>
      Number(/Total time: (\S+)s wall/.exec(log)![1]),
    );
}

/** `source` is CTranslate2's source, built in its folder build/. */
export function peerProgram(task: Task, precision: 'float32' | 'int8', source: string): Program {
  const model = join(task.folder, `ctranslate2-${precision}`);
  runPython('ctranslate2_convert.py', [task.model, task.vocabulary, precision, model], {
    PYTHONPATH: join(source, 'python'),
  });
  const output = join(task.folder, 'ctranslate2.txt');
  const command = [
    [join(source, 'build/cli/ct2-translator'), '--model', model],
    // With a type named, it fails where it would otherwise fall back to float32.
    ['--compute_type', precision, '--src', task.input, '--out', output],
    '--inter_threads 2 --intra_threads 1 --log_throughput'.split(' '),
    // As graphgroup searches by default.
    '--length_penalty 0 --disable_unk'.split(' '),
    // It sorts the lines that it has read by length, so it reads them all.
    ['--batch_size', `${PEER_BATCH}`, '--read_batch_size', `${task.sourceWords}`],
    ['--max_decoding_length', `${PEER_MAX_LENGTH}`],
    splitWords(process.env.CTRANSLATE2_FLAGS ?? ''),
  ].flat();
  // Its last line is the number of words that it wrote in a second.
  return (beam) =>
    timed(
      [...command, '--beam_size', `${beam}`],
      output,
      (log, lines) => countWords(lines) / Number(log.trim().split('\n').at(-1)),
    );
}
