import { fileURLToPath } from 'node:url';
import type { Logger } from 'pino';
import { choice, count, list, text, type Values } from '../config/option.js';
import { nativeKernels } from './native/addon.js';

export const deviceOptions = {
  backend: choice(
    ['auto', 'native', 'cpu'],
    'auto',
    "What runs the kernels: graphgroup's compiled ones (native) or tfjs's JavaScript ones (cpu)",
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
    text('', 'GPUs, which are not supported. With cpu-threads they are passed over', {
      alias: 'd',
    }),
  ),
};

export type DeviceOptions = Values<typeof deviceOptions>;
export type BackendName = Exclude<DeviceOptions['backend'], 'auto'>;

const BUILD_SCRIPT = fileURLToPath(new URL('../../scripts/build-native.js', import.meta.url));
const HOW_TO_BUILD = `Install g++ or clang++, then run: node ${BUILD_SCRIPT}`;

/** Settles `auto`, and says in the log what will run. */
export function chooseBackend(options: DeviceOptions, logger: Logger): BackendName {
  const { backend, devices } = options;
  if (devices.length > 0 && options['cpu-threads'] === 0) {
    throw new Error(
      'Option "devices" asks for GPUs, which are not supported. Give --cpu-threads N',
    );
  }
  if (devices.length > 0) logger.info('No effect from devices: cpu-threads chooses the CPU');
  const { instructionSet } = nativeKernels();
  if (backend !== 'cpu' && instructionSet) {
    logger.info(`Backend: native (${instructionSet})`);
    return 'native';
  }
  if (backend === 'native') throw new Error(`The native backend is not built. ${HOW_TO_BUILD}`);
  if (backend === 'auto') {
    logger.warn(`The native backend is not built, so this will be very slow. ${HOW_TO_BUILD}`);
  }
  logger.info('Backend: cpu');
  return 'cpu';
}
