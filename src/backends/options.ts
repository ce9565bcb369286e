import { choice, count, list, text, type Values } from '../config/option.js';

export const deviceOptions = {
  backend: choice(
    ['auto', 'native', 'tensorflow', 'cpu'],
    'auto',
    "What runs the kernels: graphgroup's compiled ones (native), libtensorflow, or tfjs's JavaScript ones (cpu)",
    { own: true },
  ),
  'cpu-threads': count(0, 'Device workers, one core each. 0 chooses from the cores available', {
    implicit: 1,
    max: 1024,
  }),
  'cpu-affinity': {
    ...list(
      text(
        '',
        'Pin the threads to these cores, or with no value to all that are allowed, in turn',
        {
          pattern: [/^(auto|\d+)$/, 'auto or the number of a core'],
        },
      ),
    ),
    implicit: ['auto'],
    own: true,
  },
  devices: list(
    text('', 'The GPUs to use, one device worker each. With cpu-threads they are passed over', {
      pattern: [/^(all|\d+)$/, 'all or the number of a GPU'],
      alias: 'd',
    }),
  ),
};

export type DeviceOptions = Values<typeof deviceOptions>;
export type BackendName = Exclude<DeviceOptions['backend'], 'auto'>;
