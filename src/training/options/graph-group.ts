import { count, flag, real } from '../../config/option.js';

export const graphGroupOptions = {
  'sync-sgd': flag(false, 'Train synchronously: every device waits for every update'),
  'optimizer-delay': count(1, 'Mini-batches in one update, on any number of devices', { min: 1 }),
  'async-accumulate': count(
    0,
    'Jobs that an update is cut into. 0 is twice the devices less 2, at least 1, and one more on several ranks or on one GPU with optimizer-offload',
    {
      own: true,
    },
  ),
  'async-lookahead': real(
    0.9,
    'Devices fetch the weights moved on by this share of the last step, which offsets staleness',
    { max: 4, own: true },
  ),
  'max-staleness': count(
    -1,
    'Recompute a gradient that is more than this many updates late. -1 is 4, or more if the devices need it',
    { min: -1, own: true },
  ),
  shards: count(0, 'Parts of the weights with a lock each. 0 chooses from the devices', {
    max: 4096,
    own: true,
  }),
  'optimizer-threads': count(0, 'Threads that update the shards. 0 chooses from the devices', {
    max: 1024,
    own: true,
  }),
  'optimizer-offload': flag(
    false,
    'Keep the shards in host memory, and update them on the CPU while the GPUs compute',
    { own: true },
  ),
  'worker-timeout': count(
    600,
    'Replace a device worker that takes more seconds than this for one job. 0 never does',
    { own: true },
  ),
  profile: flag(false, 'At the end, log where the time of an update went', { own: true }),
};
