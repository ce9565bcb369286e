// Runs the commands of docs/distillation.md, with a few updates for each training.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { bergamot } from '../support/bergamot.js';
import { BIN } from '../support/cli.js';
import { linesOf, projectFile, scratch } from '../support/files.js';
import { blocksOf } from '../support/markdown.js';
import { phrasePairs } from '../support/phrases.js';

const SHORTENED = `graphgroup() {
  if [ "$1" = train ]; then set -- "$@" --after-batches 3 --cpu-threads 1; fi
  '${process.execPath}' '${BIN}' "$@"
}`;

test("the recipe leads from raw text to a student that runs in Bergamot's engine", async (context) => {
  const engine = bergamot(context);
  const configs = ['teacher', 'student'].map((name) => [
    `${name}.yml`,
    projectFile(`configs/distill/${name}.yml`),
  ]);
  const folder = scratch({ ...Object.fromEntries(configs), ...phrasePairs('train', 'valid') });
  folder.write('train.en', folder.read('train.en').trimEnd());
  const commands = blocksOf(projectFile('docs/distillation.md')).map(({ code }) => code);
  const { stdout } = await promisify(execFile)(
    'bash',
    ['-ec', [SHORTENED, ...commands].join('\n')],
    { cwd: folder.path },
  );

  for (const name of ['student.en', 'student.de', 'student.align'])
    expect(linesOf(folder.read(name))).toHaveLength(12);
  expect(stdout.match(/^BLEU\|/gm)).toHaveLength(2);
  expect(existsSync(folder.at('exported/lex.s2t.bin'))).toBe(true);
  expect(engine({ folder: folder.at('exported'), lines: ['a dog runs'] })).toEqual([
    [expect.any(String)],
  ]);
}, 300_000);
