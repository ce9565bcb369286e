// How many devices a run has, and how large their jobs are.
import { totalmem } from 'node:os';
import type { Logger } from 'pino';
import type { Gpu } from '../backends/gpus.js';
import { withCommas } from '../common/numbers.js';
import { fitBatches } from '../data/batch-fit.js';
import type { Fit } from '../data/batching.js';
import type { CorpusFiles } from '../data/rows.js';
import { usableCores } from '../threadpool/cores.js';
import type { GraphGroup } from './graph-group.js';
import type { TrainingOptions } from './options.js';

/** Words that a job should have at least, for its fetch and push to be cheap beside it. */
const WORDS_PER_JOB = 256;
const TYPICAL_SENTENCE_WORDS = 20;

/** The megabytes that this process may use, a container's limit included. */
function memoryMegabytes(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2 ** 20;
}

/** As many as were asked for, or else as many cores as an update can keep busy and memory can hold. */
export function deviceCount(options: TrainingOptions, gpus: Gpu[]): number {
  if (gpus.length > 0) return gpus.length;
  const batchWords = options['mini-batch-words'] || options['mini-batch'] * TYPICAL_SENTENCE_WORDS;
  const jobs = (batchWords * options['optimizer-delay']) / WORDS_PER_JOB;
  const fed = options['sync-sgd'] ? jobs : jobs / 2 + 1;
  const held = options.workspace > 0 ? memoryMegabytes() / 2 / options.workspace : Infinity;
  const most = Math.floor(options['mini-batch-fit'] ? held : fed);
  return options['cpu-threads'] || Math.max(1, Math.min(usableCores(), most));
}

/** Measures the model on the group's devices, for `mini-batch-fit`. */
export async function fitToDevices(
  group: GraphGroup,
  { columns }: CorpusFiles,
  options: TrainingOptions,
  logger: Logger,
): Promise<Fit> {
  const { devices, gpus } = group.setup;
  const memory =
    gpus.length > 0 ? devices * Math.min(...gpus.map((gpu) => gpu.megabytes)) : memoryMegabytes();
  const megabytes =
    options.workspace < 0 ? memory / devices + options.workspace : options.workspace;
  if (megabytes * devices > memory) {
    throw new Error(
      `${devices} devices with a "workspace" of ${megabytes} MB each need more than ` +
        `the ${Math.floor(memory)} MB that there are. Lower workspace, and raise optimizer-delay`,
    );
  }
  const { fit, typicalWords } = await fitBatches({
    like: {
      sides: options.vocabs.map(() => []),
      links: columns.includes('alignment') ? [] : undefined,
    },
    workspaceMegabytes: megabytes,
    jobs: group.jobsPerUpdate,
    collectStats: (slices) => group.collectStats(slices),
  });
  logger.info(`[batching] Done. Typical MB size is ${withCommas(typicalWords)} target words`);
  return fit;
}
