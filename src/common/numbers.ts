export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function roundUp(value: number, step: number): number {
  return Math.ceil(value / step) * step;
}

/** The number of elements in a tensor of this shape. */
export function sizeOf(shape: readonly number[]): number {
  return shape.reduce((size, length) => size * length, 1);
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, i) => i);
}

export function withCommas(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

/** As C's `%.Ne`, whose exponent has at least two digits. */
export function scientific(value: number, decimals: number): string {
  return value.toExponential(decimals).replace(/e([+-])(\d)$/, 'e$10$2');
}

/** Six significant digits and no trailing zeros, as Marian prints scores. */
export function significant(value: number): string {
  return String(Number(value.toPrecision(6)));
}

export function formatTime(seconds: number): string {
  const whole = Math.ceil(seconds);
  const [minutes, hours, days] = [60, 3600, 86_400].map((unit) => Math.floor(whole / unit));
  const twoDigits = (value: number): string => String(value).padStart(2, '0');
  if (days > 0) return `${days}d ${twoDigits(hours % 24)}h`;
  if (hours > 0) return `${hours}h ${twoDigits(minutes % 60)}m`;
  return minutes > 0 ? `${minutes}m ${twoDigits(whole % 60)}s` : `${whole}s`;
}
