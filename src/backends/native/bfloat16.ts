// The CPU's own instructions for matrix products in bfloat16.
import { nativeKernels } from './addon.js';

/** In the order of `Bfloat16Unit` in native/kernels.h, which for real units is the slowest first. */
const UNITS = ['none', 'emulated', 'avx512-bf16', 'amx'] as const;

export type Bfloat16Unit = (typeof UNITS)[number];

/** The units that the loaded build can use on this CPU. */
export function usableUnits(): Bfloat16Unit[] {
  return UNITS.filter((_, unit) => nativeKernels().addon!.hasBfloat16Unit(unit));
}

/** The fastest unit. Emulation is slower than float32, so it must be asked for. */
export function chooseUnit(): Bfloat16Unit {
  const usable = usableUnits();
  const wanted = process.env.GRAPHGROUP_BFLOAT16_UNIT;
  const unit = usable.findLast((name) => (wanted ? name === wanted : name !== 'emulated'));
  if (unit) return unit;
  throw new Error(`GRAPHGROUP_BFLOAT16_UNIT is ${wanted}; this CPU has ${usable.join(', ')}`);
}

/** Within `action`, the products of this thread's layers are the unit's. */
export function withUnit<T>(unit: Bfloat16Unit, action: () => T): T {
  const addon = nativeKernels().addon!;
  addon.useBfloat16Unit(UNITS.indexOf(unit));
  try {
    return action();
  } finally {
    addon.useBfloat16Unit(UNITS.indexOf('none'));
  }
}

/** Small whole numbers are exact in both formats, and so are their sums. So the unit's product must equal float32's. */
export function checkUnit(unit: Bfloat16Unit): void {
  const [m, n, k] = [45, 70, 99];
  const wholeNumbers = (length: number, step: number): Float32Array =>
    Float32Array.from({ length }, (_, i) => ((i * step) % 251) - 125);
  const [a, b] = [wholeNumbers(m * k, 37), wholeNumbers(k * n, 101)];
  function multiply(): Float32Array {
    const c = new Float32Array(m * n);
    nativeKernels().addon!.matMul(a, b, c, m, n, k, false, false);
    return c;
  }
  const expected = withUnit('none', multiply);
  if (withUnit(unit, multiply).every((value, i) => value === expected[i])) return;
  throw new Error(
    `Matrix products in bfloat16 are wrong with this CPU's ${unit}. Train with --precision float32, and report this fault`,
  );
}
