// Tests against other programs, and on a real corpus. Each is skipped unless its variable is set.
import { execFileSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import { scratch, textOf } from './files.js';

/** A Python with numpy, PyYAML, sacrebleu and tensorboard, and with SentencePiece's programs beside it. */
export function referenceTools({ skip }) {
  const python = process.env.REFERENCE_PYTHON;
  skip(
    !python,
    'set REFERENCE_PYTHON to a Python with numpy, PyYAML, sacrebleu and tensorboard, beside spm_train',
  );
  const run = (program, args, input) =>
    execFileSync(program, args, { input, encoding: 'utf8', maxBuffer: 2 ** 28 });
  return {
    env: { PATH: `${dirname(python)}:${process.env.PATH}` },
    python: (code, ...args) => run(python, ['-c', code, ...args]),
    spm: (name, args, input) => run(join(dirname(python), name), args, input),
  };
}

/** A function that gives sacreBLEU's score for translations of the lines of the file `reference`. */
export function bleuAgainst(context, reference) {
  const { python } = referenceTools(context);
  const folder = scratch();
  const code =
    'import sacrebleu, sys; ours, theirs = [open(p).read().splitlines() for p in sys.argv[1:]]\n' +
    'print(sacrebleu.corpus_bleu(ours, [theirs]).score)';
  return (translations) => {
    folder.write('translations', textOf(translations));
    return Number(python(code, folder.at('translations'), reference));
  };
}

/** The path of a file of Multi30k as it was published. */
export function multi30k({ skip }) {
  const folder = process.env.MULTI30K_DIR;
  skip(!folder, 'set MULTI30K_DIR to the folder that docs/performance.md describes');
  return (name) => join(folder, 'raw', name);
}
