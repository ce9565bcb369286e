// Translates a file into a file, and goes on where an earlier run of the same job has stopped.
import type { Logger } from 'pino';
import { withCommas } from '../../common/numbers.js';
import type { Resolved } from '../../config/resolve.js';
import { realPathOf } from '../../io/file-uses.js';
import type { translationOptions } from '../options.js';
import { InputTranslation, requireAllUsable, type Tally } from '../translate.js';
import { changesBetween, type Identity, JobFiles } from './identity.js';
import { UnfinishedOutput } from './unfinished-output.js';

/** Small groups are not saved one by one, since a save waits for the disk. */
const SAVE_MILLISECONDS = 1000;

interface JobState {
  identity: Identity;
  /** The first run's, which may have been drawn. */
  seed: number;
  /** The first run's number of workers, which has decided the batches of small groups. */
  shares: number;
  tally?: Tally;
}

interface JobSetup {
  output: string;
  logger: Logger;
  /** Aborting it saves what is done, and rejects. */
  signal: AbortSignal;
  /** `lines` counts from the start of the input. */
  onProgress(lines: number, newWords: number): void;
}

function requireSameJob(before: Identity, now: Identity, folder: string): void {
  const changes = changesBetween(before, now);
  if (changes.length === 0) return;
  throw new Error(
    `${folder} holds a part of another job, which differs in ${changes.join(', and in ')}. ` +
      `Undo that to go on with it, or delete ${folder} to start again`,
  );
}

/** The caller holds the output's lock. If any line could not be used, it fails once the output is whole. */
export async function runJob(
  options: Resolved<typeof translationOptions>,
  setup: JobSetup,
): Promise<void> {
  const { output: path, logger, signal } = setup;
  const output = new UnfinishedOutput<JobState>(realPathOf(path), path.endsWith('.gz'));
  const earlier = await output.recover();
  const saved = earlier?.state;
  const drawn = saved && options.values.seed === 0 ? { seed: saved.seed } : {};
  const values = { ...options.values, ...drawn };
  const files = new JobFiles(values, signal);
  const translation = await InputTranslation.open({ ...options, values }, logger);
  let tally = saved?.tally;
  try {
    // A new job translates while its files are read.
    const identity = files.identityOf(translation.model);
    identity.catch(() => {});
    if (saved) {
      requireSameJob(saved.identity, await identity, output.folder);
      logger.info(`Resuming ${path} after line ${withCommas(tally?.lines ?? 0)}`);
    }
    if (earlier?.isPublished) await output.remove();
    else {
      const { seed } = translation.model.options;
      const shares = saved?.shares ?? translation.workers;
      tally = await fill(output, translation, { identity, seed, shares, tally }, setup);
    }
  } finally {
    await output.close();
    await translation.close();
  }
  requireAllUsable(tally, logger);
}

/** Translates the lines after those of `start.tally`, and publishes the output. Returns the last tally. */
async function fill(
  output: UnfinishedOutput<JobState>,
  translation: InputTranslation,
  start: Omit<JobState, 'identity'> & { identity: Promise<Identity> },
  { logger, signal, onProgress }: JobSetup,
): Promise<Tally | undefined> {
  let written = start.tally;
  let saved = start.tally;
  let savedAt = -Infinity;
  const state = async (): Promise<JobState> => ({
    ...start,
    identity: await start.identity,
    tally: written,
  });
  async function save(): Promise<void> {
    await output.save(await state());
    saved = written;
    savedAt = performance.now();
  }

  try {
    for await (const group of translation.groups({ ...start, onProgress, signal })) {
      await output.append(`${group.output.join('\n')}\n`);
      written = group.tally;
      if (performance.now() - savedAt >= SAVE_MILLISECONDS) await save();
    }
    await output.publish(await state());
    return written;
  } catch (error) {
    // On a full disk this fails too, and the save before it holds.
    if (written !== saved) await save().catch(() => {});
    if (saved)
      logger.info(
        `${withCommas(saved.lines)} lines are kept in ${output.folder}. The same command goes on from there. With a changed input, the job must start again`,
      );
    throw error;
  }
}
