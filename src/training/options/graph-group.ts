import type { Circumstances, IdleRule } from '../../config/idle.js';
import { count, flag, real, type Values } from '../../config/option.js';

interface Run extends Values<typeof graphGroupOptions>, Circumstances {}
type Rule = IdleRule<Run>;

const synchronous: Rule = (run) => run['sync-sgd'] && 'training is synchronous';
const noStaleness: Rule = (run) => run['max-staleness'] === 0 && 'max-staleness is 0';
const noGpu: Rule = (run) => run.gpus === 0 && 'there is no GPU';
const neverLate: Rule = (run) => !run.canBeLate && 'on one device no gradient is late';

export const graphGroupOptions = {
  'sync-sgd': flag(
    false,
    'Make every device wait for every update. This is slower than the default, asynchronous training, but no gradient is stale (computed on older weights)',
  ),
  'optimizer-delay': count(1, 'Batches summed into one update, across all devices', { min: 1 }),
  'async-accumulate': count(
    0,
    'How many jobs the batches of an update are cut into. A device computes one job at a time. With fewer jobs, training is faster but gradients are staler. 0 means 2 × (devices - 1), at least 1, plus 1 with MPI or on one GPU with optimizer-offload',
    { own: true, idle: [synchronous] },
  ),
  'async-lookahead': real(
    0.9,
    'Devices compute on a guess of the next weights: the real weights plus this many times the last step. This makes up for stale gradients. 0 turns it off',
    { max: 4, own: true, idle: [synchronous, neverLate, noStaleness] },
  ),
  'max-staleness': count(
    -1,
    'Compute a gradient again if the weights have had more than this many updates since its device fetched them. -1 means 4, or more if there are many devices and few jobs',
    { min: -1, own: true, idle: [synchronous, neverLate] },
  ),
  shards: count(
    0,
    'How many parts the weights are cut into. Each has its own lock, so that devices seldom wait for each other. 0 means 4 for each CPU device, or 1 for each GPU that holds them',
    { max: 4096, own: true },
  ),
  'optimizer-threads': count(0, 'Threads that apply updates to the weights. 0 picks a number', {
    max: 1024,
    own: true,
  }),
  'optimizer-offload': flag(
    false,
    "Save GPU memory: keep the optimizer's state in the machine's memory, and apply updates on the CPU while the GPUs compute",
    { own: true, idle: [noGpu] },
  ),
  'worker-timeout': count(600, 'Replace a worker whose job takes more seconds, unless 0', {
    own: true,
  }),
  profile: flag(false, 'At the end, log where the time of an update went', { own: true }),
};
