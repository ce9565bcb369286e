// The copies of the weights that training keeps in the host's memory. Pages that are never written
// take none, so an array counts only where it is used.
import type { Hardware } from '../../backends/choose.js';
import { withCommas } from '../../common/numbers.js';
import { Layout } from '../../models/layout.js';
import type { ParameterSpec } from '../../models/model.js';
import type { Place } from '../../mpi/launch.js';
import { Optimizer } from '../../optimizers/optimizer.js';
import {
  bytesWith,
  devicesWithin,
  devicesWithRoom,
  type Footprint,
  memoryLimit,
  tooLittleMemory,
} from '../../system/memory.js';
import { hasShardsOnGpus } from '../graph-group/settings.js';
import type { TrainingOptions } from '../options/all.js';

/** What one process is to train, and with what. */
export interface Workload extends Pick<Hardware, 'backend' | 'gpus'> {
  options: TrainingOptions;
  parameters: ParameterSpec[];
  place?: Place;
}

function bytesOfOneCopy(parameters: ParameterSpec[]): number {
  return new Layout(parameters).size * Float32Array.BYTES_PER_ELEMENT;
}

/** A replica's weights and gradients, and what they pass through. */
function copiesOfDevice({ backend, gpus, options }: Workload): number {
  if (backend === 'cuda') return options['optimizer-offload'] ? 1 : 0;
  // TensorFlow copies the weights into tensors of its own.
  return backend === 'tensorflow' && gpus.length === 0 ? 3 : 2;
}

function sharedCopies({ backend, options, place = { rank: 0, size: 1 } }: Workload): number {
  const isLeader = place.rank === 0;
  const owned = 1 / place.size;
  const { arrays, packing } = new Optimizer(options, new Layout([]));
  const state = Object.keys(arrays).length * (isLeader ? 1 : owned);
  // A save unpacks Adam's two moments.
  const unpacked = isLeader && packing ? 2 : 0;
  // The snapshot and two accumulators. Shards on GPUs use the host's only to trade with other ranks.
  const traded = place.size > 1 ? owned + 2 : 0;
  const shards = hasShardsOnGpus(options, { backend }) ? traded : 3;
  const inboxes = 1 - owned;
  // The weights that are validated, and those of the replica that does it.
  const validates =
    options['valid-sets'].length + options['valid-hold-out'] + options['valid-hooks'].length > 0;
  const validated = backend === 'cuda' ? 1 : 2;
  const validation = isLeader && options['valid-async'] && validates ? validated : 0;
  return 1 + state + unpacked + shards + inboxes + validation;
}

export function footprintOf(workload: Workload): Footprint {
  const bytes = bytesOfOneCopy(workload.parameters);
  return { shared: sharedCopies(workload) * bytes, perDevice: copiesOfDevice(workload) * bytes };
}

/** The least change that makes the copies fit. */
function adviceFor(workload: Workload, devices: number, bytes: number): string {
  const { options, gpus } = workload;
  const fewer = devicesWithin(bytes, footprintOf(workload));
  if (fewer >= 1)
    return `Lower ${gpus.length > 0 ? 'the number of devices' : 'cpu-threads'} to ${fewer}`;
  const inTurn = footprintOf({ ...workload, options: { ...options, 'valid-async': false } });
  if (bytesWith(devices, inTurn) <= bytes) return 'Turn valid-async off';
  const share = bytes / bytesWith(1, footprintOf(workload));
  const weights = Math.floor(share * new Layout(workload.parameters).size);
  const sizes = options['model-module']
    ? ''
    : ': lower dim-emb, transformer-dim-ffn, dim-vocabs or the depths';
  return `Give it more, or train fewer than ${withCommas(weights)} weights on one device${sizes}`;
}

/**
 * `devices`, or fewer if the number was chosen automatically and would leave too little room to work in.
 * Throws if the copies alone do not fit. `ranksOnCores` processes are taken to share the memory.
 */
export function devicesThatFit(
  workload: Workload,
  devices: number,
  ranksOnCores = 1,
  limit = memoryLimit(),
): number {
  const { options, gpus, parameters } = workload;
  const footprint = footprintOf(workload);
  const copy = bytesOfOneCopy(parameters);
  // Without a workspace, a job's tensors are guessed to be as large as the weights.
  const working = Math.max(copy, options['mini-batch-fit'] ? options.workspace * 2 ** 20 : 0);
  const isChosen = gpus.length > 0 || options['cpu-threads'] > 0;
  const count = isChosen
    ? devices
    : devicesWithRoom(devices, limit.memory / ranksOnCores, footprint, working);
  const needed = bytesWith(count, footprint);
  if (needed <= limit.withSwap) return count;
  const subject = `Training keeps ${Math.round(needed / copy)} copies of the weights, so it`;
  throw tooLittleMemory(subject, needed, limit, adviceFor(workload, count, limit.withSwap));
}
