// The distillation recipe's student beside its teacher.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bleu } from '#dist/validation/bleu.js';
import { tokenizeForBleu } from '#dist/validation/tokenize.js';
import { corpus, graphgroup } from './commands.js';
import { compare, type Comparison, ROUNDS, type Sample } from './comparison.js';
import { linesOf } from './translate-task.js';

/** Of the test set, which by itself takes the student too short a time to measure. */
const COPIES = 20;

export async function compareStudent(folder: string): Promise<Record<string, Comparison>> {
  const recipe = process.env.DISTILL_DIR;
  if (!recipe)
    throw new Error('Set DISTILL_DIR to the folder in which docs/distillation.md was run');
  const [input, output] = ['source.txt', 'translated.txt'].map((name) => join(folder, name));
  writeFileSync(input, readFileSync(join(corpus, 'raw/test2016.en'), 'utf8').repeat(COPIES));
  const references = linesOf(join(corpus, 'raw/test2016.de')).map(tokenizeForBleu);
  const scores: Record<string, number> = {};

  /** Source words a second. */
  async function speedOf(model: string, flags: string[]): Promise<number> {
    const files = ['-m', join(recipe!, model), '-i', input, '-o', output];
    const log = await graphgroup(['translate', ...files, '--cpu-threads', '2', ...flags]);
    const [, seconds, words] = /Total time: (\S+)s wall, for (\S+)/.exec(
      log.map(({ text }) => text).join('\n'),
    )!;
    const first = linesOf(output).slice(0, references.length).map(tokenizeForBleu);
    scores[model] = Number(bleu(first, references).toFixed(2));
    return Number(words.replaceAll(',', '')) / Number(seconds);
  }

  const small = ['--gemm-type', 'int8', '--shortlist', join(recipe, 'lex.s2t.gz'), '50', '10'];
  const samples: Sample[] = [];
  for (let round = 0; round < ROUNDS; round++)
    samples.push({
      ours: await speedOf('student8.npz', small),
      peer: await speedOf('teacher.npz', []),
    });
  console.log('BLEU:', scores);
  return { 'The student, over its teacher': compare(samples) };
}
