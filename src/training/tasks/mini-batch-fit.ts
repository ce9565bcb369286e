// mini-batch-fit: how large a job can be in a device's memory.
import type { Logger } from 'pino';
import type { Hardware } from '../../backends/choose.js';
import { withCommas } from '../../common/numbers.js';
import { fitBatches } from '../../data/batch-fit.js';
import type { Fit } from '../../data/batching.js';
import type { CorpusFiles } from '../../data/rows.js';
import { allEnded, mapOnDevices } from '../../replicas/recovery.js';
import { bytesWith, memoryLimit } from '../../system/memory.js';
import type { GraphGroup } from '../graph-group/graph-group.js';
import type { TrainingOptions } from '../options/all.js';
import type { RuntimeSetup } from '../workers/local-devices.js';

/** Of a GPU's free memory. The rest is for cuBLAS, and for gaps in the arena. */
const USABLE_SHARE = 0.9;

/** The option that decides how large a batch is. */
export function batchOption(options: TrainingOptions): keyof TrainingOptions {
  if (options['mini-batch-fit']) return 'workspace';
  return options['mini-batch-words'] > 0 ? 'mini-batch-words' : 'mini-batch';
}

/** The megabytes that the fullest GPU has left. Only the cuda backend can tell. */
async function freeMegabytes(group: GraphGroup, { backend }: Hardware): Promise<number> {
  if (backend !== 'cuda') return Infinity;
  const bytes = await group.onDevices((devices) =>
    allEnded(devices.map((each) => each.freeBytes())),
  );
  return Math.min(...bytes) / 2 ** 20;
}

/** In megabytes. Recipes name one for their authors' GPUs, so on a GPU it shrinks to what is free. */
async function workspaceOf(
  group: GraphGroup,
  { options: { workspace }, hardware, pool, footprint }: RuntimeSetup,
  logger: Logger,
): Promise<number> {
  const { gpus } = hardware;
  const devices = pool.devices.length;
  const left = Math.floor((memoryLimit().memory - bytesWith(devices, footprint)) / 2 ** 20);
  const each = gpus.length > 0 ? Math.min(...gpus.map((gpu) => gpu.megabytes)) : left / devices;
  const wanted = workspace < 0 ? each + workspace : workspace;
  if (gpus.length === 0 && wanted > each) {
    throw new Error(
      `${devices} devices with a "workspace" of ${wanted} MB each need more than ` +
        `the ${left} MB that there are beside the weights. Lower workspace, and raise optimizer-delay`,
    );
  }
  const free = Math.floor(USABLE_SHARE * Math.min(each, await freeMegabytes(group, hardware)));
  if (gpus.length === 0 || wanted <= free) return wanted;
  logger.warn(`The workspace is ${free} MB, not ${wanted}: a GPU has no more free`);
  return free;
}

/** Measures the model on the group's devices, for `mini-batch-fit`. */
export async function fitToDevices(
  group: GraphGroup,
  setup: RuntimeSetup,
  { columns }: CorpusFiles,
  logger: Logger,
): Promise<Fit> {
  const megabytes = await workspaceOf(group, setup, logger);
  const { fit, typicalWords } = await fitBatches({
    like: {
      sides: setup.options.vocabs.map(() => []),
      links: columns.includes('alignment') ? [] : undefined,
    },
    workspaceMegabytes: megabytes,
    jobs: group.settings.jobsPerUpdate,
    collectStats: (slices) =>
      group.onDevices((devices) =>
        mapOnDevices(devices, slices, (device, slice) => device.peakBytes(slice)),
      ),
  });
  logger.info(`[batching] Done. Typical MB size is ${withCommas(typicalWords)} target words`);
  return fit;
}
