// Prepares what the translation benchmark's programs read, and judges what they write.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sum } from '#dist/common/numbers.js';
import { readVocabulary } from '#dist/data/vocabulary-files.js';
import { splitWords, type Vocabulary } from '#dist/data/vocabulary.js';
import { bleu } from '#dist/validation/bleu.js';
import { tokenizeForBleu } from '#dist/validation/tokenize.js';
import { corpus, graphgroup } from './commands.js';

export type Size = 'tiny' | 'base';

export interface Task {
  size: Size;
  /** For this task's files. */
  folder: string;
  /** In Marian's format. */
  model: string;
  vocabulary: string;
  /** The source text, as pieces. */
  input: string;
  /** Pieces in the source text, with an end marker for each line. */
  sourceWords: number;
  /** Of translations that are pieces. */
  bleuOf(lines: string[]): number;
}

const rawText = (name: string): string => join(corpus, 'raw', name);

export function linesOf(file: string): string[] {
  return readFileSync(file, 'utf8').split('\n').slice(0, -1);
}

export function countWords(lines: string[]): number {
  return sum(lines.map((line) => splitWords(line).length));
}

export function runPython(script: string, args: string[], env: NodeJS.ProcessEnv = {}): void {
  execFileSync(process.env.REFERENCE_PYTHON ?? 'python3', [join('bench/peers', script), ...args], {
    env: { ...process.env, ...env },
    stdio: 'inherit',
  });
}

/** By default, the Transformer-Tiny that the long tests have left. */
export function trainedTiny(): string {
  const { TRANSLATE_MODEL, GRAPHGROUP_TEST_MODELS } = process.env;
  const kept = GRAPHGROUP_TEST_MODELS || join(tmpdir(), 'graphgroup-test-models');
  const model = join(TRANSLATE_MODEL || join(kept, 'tiny'), 'model.npz');
  if (existsSync(model)) return model;
  throw new Error(
    `${model} is missing. Set TRANSLATE_MODEL to a trained model's folder, as docs/performance.md says`,
  );
}

async function openVocabulary(
  file: string,
  option: 'no-spm-encode' | 'no-spm-decode',
): Promise<Vocabulary> {
  const { size, cutTo } = await readVocabulary(file, { [option]: true });
  return cutTo(size);
}

export async function prepareTask(size: Size, folder: string): Promise<Task> {
  const exported = join(folder, 'marian');
  await graphgroup(['export', '-m', trainedTiny(), '--to', 'marian', '-o', exported]);
  const tiny = join(exported, 'model.npz');
  const model = size === 'tiny' ? tiny : join(folder, 'base.npz');
  if (size === 'base') runPython('widen_model.py', [tiny, model]);

  const vocabulary = join(exported, 'vocab.spm');
  const toPieces = await openVocabulary(vocabulary, 'no-spm-decode');
  const toText = await openVocabulary(vocabulary, 'no-spm-encode');
  const sources = linesOf(rawText('test2016.en')).map((line) =>
    toPieces.decode(toPieces.encode(line)),
  );
  const input = join(folder, 'source.txt');
  writeFileSync(input, `${sources.join('\n')}\n`);
  const references = linesOf(rawText('test2016.de')).map(tokenizeForBleu);
  return {
    size,
    folder,
    model,
    vocabulary,
    input,
    sourceWords: countWords(sources) + sources.length,
    bleuOf: (lines) =>
      bleu(
        lines.map((line) => tokenizeForBleu(toText.decode(toText.encode(line)))),
        references,
      ),
  };
}

/** Makes a shortlist from the training text, and returns its path. */
export async function makeShortlist({ folder, vocabulary }: Task): Promise<string> {
  const shortlist = join(folder, 'lex.bin');
  const text = [rawText('train.en.gz'), rawText('train.de.gz')];
  // docs/shortlists.md has the validation scores by which these are chosen.
  const sizes = ['--first', '50', '--best', '10'];
  await graphgroup([
    'shortlist',
    '-t',
    ...text,
    '-v',
    vocabulary,
    vocabulary,
    ...sizes,
    '-o',
    shortlist,
  ]);
  return shortlist;
}
