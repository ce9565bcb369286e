// The CPU's instructions for products with a prepared matrix.
import type { Logger } from 'pino';
import type { BackendName, GemmType } from '../../options.js';
import { nativeKernels } from '../addon.js';
import type { PreparedKernels } from './kernels.js';

/** In the order of `ProductUnit` in native/prepared-kernels.h. All but the first are for 8 bits. */
export const PRODUCT_UNITS = [
  'float32',
  'portable',
  'avx2',
  'avx2-shifts',
  'avx-vnni',
  'avx512-bw',
  'avx512-vnni',
  'neon',
  'neon-dot',
] as const;

export type ProductUnit = (typeof PRODUCT_UNITS)[number];

/** Those that this build can use on this CPU, the slowest first. */
export function int8Units(addon: PreparedKernels = nativeKernels().addon!): ProductUnit[] {
  return PRODUCT_UNITS.filter((_, unit) => unit > 0 && addon.hasProductUnit(unit));
}

/** The fastest unit for the type, which the log is told. Only the native backend has any. */
export function chooseProductUnit(
  type: GemmType,
  backend: BackendName,
  logger: Logger,
): ProductUnit | undefined {
  if (backend !== 'native') {
    if (type !== 'float32')
      logger.warn(`No effect from gemm-type: the ${backend} backend has no 8-bit products`);
    return undefined;
  }
  if (type === 'float32') return 'float32';
  const unit = int8Units().at(-1)!;
  logger.info(`Matrix products: int8 (${unit})`);
  return unit;
}
