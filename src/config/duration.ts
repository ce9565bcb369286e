/** Updates, target words or epochs. */
export type Unit = 'u' | 't' | 'e';

/** A length of training. An amount of 0 means never, or without end. */
export interface Duration {
  amount: number;
  unit: Unit;
}

const FACTORS: Record<string, number> = { '': 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12 };

/** Reads `400`, `400u`, `3e` or `1.5Gt`. The unit defaults to updates. */
export function parseDuration(text: string): Duration | undefined {
  const match = /^(\d[\d_,]*(?:\.\d+)?(?:e\+?\d+)?)([kMGT]?)([ute]?)$/.exec(text.trim());
  if (!match) return undefined;
  const [, digits, factor, unit] = match;
  const amount = Number((Number(digits.replaceAll(/[_,]/g, '')) * FACTORS[factor]).toPrecision(15));
  return Number.isSafeInteger(amount) ? { amount, unit: (unit || 'u') as Unit } : undefined;
}

/** For text that its option has already checked. */
export function durationOf(text: string): Duration {
  return parseDuration(text)!;
}
