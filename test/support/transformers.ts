// Hugging Face's transformers as a judge: one Python process, which test/judges/marian_mt.py describes.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { inJudges } from './judges.js';

const SCRIPT = inJudges('marian_mt.py');
const FIND =
  'import importlib.util as u; assert u.find_spec("torch") and u.find_spec("transformers")';

/** The config of a model that trains in seconds. */
export const SMALL_MODEL = {
  d_model: 32,
  encoder_layers: 1,
  decoder_layers: 2,
  encoder_attention_heads: 4,
  decoder_attention_heads: 4,
  encoder_ffn_dim: 48,
  decoder_ffn_dim: 48,
  dropout: 0,
};

let judge;

function startJudge(python) {
  const child = spawn(python, [SCRIPT], { stdio: ['pipe', 'pipe', 'inherit'] });
  const replies = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function call(...request) {
    child.stdin.write(`${JSON.stringify(request)}\n`);
    const { result, error } = JSON.parse((await replies.next()).value);
    if (error) throw new Error(`transformers failed: ${error}`);
    return result;
  }
  return { child, call };
}

/** A function that calls one of the script's, by its name. */
export function transformers({ skip }) {
  const python = process.env.REFERENCE_PYTHON;
  skip(
    !judge && (!python || spawnSync(python, ['-c', FIND]).status !== 0),
    'set REFERENCE_PYTHON to a Python with PyTorch, transformers and sentencepiece',
  );
  judge ??= startJudge(python);
  return judge.call;
}

export async function stopTransformers() {
  if (!judge || judge.child.exitCode !== null) return;
  judge.child.kill();
  await once(judge.child, 'exit');
}
