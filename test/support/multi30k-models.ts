// Models trained on all of Multi30k's raw text, for the long tests that other programs judge.
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { BIN } from './cli.js';

const RECIPE = fileURLToPath(new URL('../../configs/transformer-tiny.yml', import.meta.url));
const KINDS = {
  tiny: '',
  ssru: '--dec-depth 2 --transformer-decoder-autoreg rnn --dec-cell ssru',
};

const multi30kText = (name) => join(process.env.MULTI30K_DIR, 'raw', name);

/**
 * A folder with model.npz, vocab.spm and model.npz.decoder.yml, of the kind `tiny` or `ssru`. Training
 * takes minutes, so the folder is kept: in GRAPHGROUP_TEST_MODELS, or else among the temporary files.
 */
export async function multi30kModel(kind) {
  const home = process.env.GRAPHGROUP_TEST_MODELS || join(tmpdir(), 'graphgroup-test-models');
  const folder = join(home, kind);
  const finished = join(folder, 'finished');
  if (existsSync(finished)) return folder;
  mkdirSync(folder, { recursive: true });
  const args = [
    ['-c', RECIPE, '-v', 'vocab.spm', 'vocab.spm'],
    ['--train-sets', multi30kText('train.en.gz'), multi30kText('train.de.gz')],
    ['--valid-sets', multi30kText('valid.en'), multi30kText('valid.de')],
    `--dim-vocabs 8000 8000 --after 4e --valid-freq 4e --quiet ${KINDS[kind]}`.trim().split(' '),
  ].flat();
  // Another test file may be training it, and then holds the lock.
  for (;;) {
    try {
      await promisify(execFile)(process.execPath, [BIN, 'train', ...args], { cwd: folder });
      break;
    } catch (error) {
      if (!/Another run is training/.test(error.stderr)) throw error;
      await new Promise((resolve) => setTimeout(resolve, 5000));
    }
  }
  writeFileSync(finished, '');
  return folder;
}
