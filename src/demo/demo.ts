// `npm start`: trains a small model to spell out numbers, then uses it. Arguments go to `train`.
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { main } from '../cli/main.js';
import { Random } from '../common/random.js';
import { digitsOf, distinctNumbers, nameOf } from './numbers.js';

const CONFIG = fileURLToPath(new URL('../../configs/demo.yml', import.meta.url));
const SIZES = { train: 30_000, valid: 500, shown: 6 };

/** Writes the three sets, which have no number in common. */
async function writeCorpus(folder: string): Promise<void> {
  const numbers = distinctNumbers(SIZES.train + SIZES.valid + SIZES.shown, new Random(1));
  for (const [name, size] of Object.entries(SIZES)) {
    const chosen = numbers.splice(0, size);
    await writeFile(join(folder, `${name}.digits`), `${chosen.map(digitsOf).join('\n')}\n`);
    await writeFile(join(folder, `${name}.words`), `${chosen.map(nameOf).join('\n')}\n`);
  }
}

async function runDemo(folder: string, extraFlags: string[]): Promise<number> {
  const at = (name: string): string => join(folder, name);
  const linesOf = async (name: string): Promise<string[]> =>
    (await readFile(at(name), 'utf8')).split('\n').slice(0, -1);
  await writeCorpus(folder);

  // prettier-ignore
  const status = await main(['train', '-c', CONFIG, '-m', at('model.npz'),
    '--train-sets', at('train.digits'), at('train.words'),
    '--valid-sets', at('valid.digits'), at('valid.words'), ...extraFlags,
  ]) || await main(['translate', '-c', at('model.npz.decoder.yml'), '--quiet',
    '-i', at('shown.digits'), '-o', at('shown.output'),
  ]);
  if (status !== 0) return status;

  const inputs = await linesOf('shown.digits');
  const outputs = await linesOf('shown.output');
  console.log('\nNumbers that the model has not seen:');
  inputs.forEach((digits, i) =>
    console.log(`${digits.replaceAll(' ', '').padStart(13)}  ${outputs[i]}`),
  );
  return 0;
}

const folder = await mkdtemp(join(tmpdir(), 'graphgroup-demo-'));
try {
  process.exitCode = await runDemo(folder, process.argv.slice(2));
} finally {
  await rm(folder, { recursive: true });
}
