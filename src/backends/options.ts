import type { Logger } from 'pino';
import { choice, count, type Values } from '../config/option.js';
import { nativeKernels } from './native/addon.js';

export const deviceOptions = {
  backend: choice(
    ['auto', 'native', 'cpu'],
    'auto',
    "What runs the kernels: graphgroup's compiled ones (native) or tfjs's JavaScript ones (cpu)",
  ),
  'cpu-threads': count(0, 'Device workers, one core each. 0 chooses from the cores available', {
    implicit: 1,
    max: 1024,
  }),
  workspace: count(0, "Marian's reservation of memory. graphgroup takes what it needs", {
    alias: 'w',
    min: -Infinity,
  }),
};

export type DeviceOptions = Values<typeof deviceOptions>;
export type BackendName = Exclude<DeviceOptions['backend'], 'auto'>;

const HOW_TO_BUILD = 'Install g++ or clang++, then run "npm rebuild graphgroup"';

/** Settles `auto`, and says in the log what will run. */
export function chooseBackend({ backend }: DeviceOptions, logger: Logger): BackendName {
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
