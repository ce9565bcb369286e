// Makes a .spm from a sample of a corpus. The options alone decide which trainer does it.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { Random } from '../../../common/random.js';
import { unlessAborted } from '../../../common/signals.js';
import type { Values } from '../../../config/option.js';
import { withTemporaryFolder } from '../../../io/files.js';
import { ThreadPool } from '../../../threadpool/pool.js';
import type { creationOptions } from '../../options.js';
import { splitWords } from '../../vocabulary.js';
import { parseTrainerFlags, type TrainerSettings } from './flags.js';
import { hasSpmTrain, runSpmTrain, SPM_TRAIN_REMEDY } from './spm-train.js';
import type * as Trainer from './trainer.js';

/** Marian's size for a SentencePiece model that is given none, and its limit on a line. */
const USUAL_PIECES = 32_000;
const LONGEST_LINE_BYTES = 2048;
const LINES_PER_WRITE = 1000;

/** Up to `most` of the lines, each as likely as any other. */
async function sampleLines(lines: AsyncIterable<string[]>, most: number): Promise<string[]> {
  const random = new Random(1);
  const sample: string[] = [];
  let seen = 0;
  for await (const group of lines) {
    for (const line of group) {
      if (line === '' || Buffer.byteLength(line) >= LONGEST_LINE_BYTES) continue;
      const slot = seen++ < most ? sample.length : random.below(seen);
      if (slot < most) sample[slot] = line;
    }
  }
  if (seen === 0)
    throw new Error(`the corpus has no line of text under ${LONGEST_LINE_BYTES} bytes`);
  return sample;
}

function* asText(lines: string[]): Generator<string> {
  for (let i = 0; i < lines.length; i += LINES_PER_WRITE)
    yield `${lines.slice(i, i + LINES_PER_WRITE).join('\n')}\n`;
}

async function runBuiltInTrainer(
  input: string,
  size: number,
  settings: TrainerSettings,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const module = new URL('trainer.js', import.meta.url);
  const thread = new ThreadPool<typeof Trainer>('The thread that learns subwords', module, 1);
  try {
    const result = await unlessAborted(
      thread.call.trainUnigramModel(input, size, settings),
      signal,
    );
    if ('refusal' in result) throw new Error(result.refusal);
    return result.model;
  } finally {
    await thread.destroy();
  }
}

/** A `size` of 0 stands for Marian's default. */
export async function trainSentencePiece(
  lines: AsyncIterable<string[]>,
  size: number,
  options: Values<typeof creationOptions>,
  logger: Logger,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const flags = parseTrainerFlags(options['sentencepiece-options']);
  if ('lacking' in flags) {
    const lacking = flags.lacking.join(' ');
    if (!(await hasSpmTrain())) {
      throw new Error(
        `the built-in trainer does not take ${lacking}, and spm_train is not on the PATH. ` +
          `Take that out of sentencepiece-options, or ${SPM_TRAIN_REMEDY}`,
      );
    }
    logger.info(`[data] Running spm_train, since the built-in trainer does not take ${lacking}`);
  }
  const pieces = size || USUAL_PIECES;
  return withTemporaryFolder(options.tempdir, async (folder) => {
    const input = join(folder, 'text');
    const most = options['sentencepiece-max-lines'] || Infinity;
    await writeFile(input, asText(await sampleLines(lines, most)));
    if ('settings' in flags) return runBuiltInTrainer(input, pieces, flags.settings, signal);
    const ours = [`--vocab_size=${pieces}`, `--max_sentence_length=${LONGEST_LINE_BYTES}`];
    return runSpmTrain(input, [...ours, ...splitWords(options['sentencepiece-options'])], signal);
  });
}
