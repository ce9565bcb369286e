import { constants } from 'node:buffer';
import { withCommas } from '../common/numbers.js';

/**
 * Ask before an addon lends JavaScript so many floats. Node makes a Buffer of them on the way, and aborts
 * if that is too long: on Node 20, above 4 GiB.
 */
export function requireLendable(length: number, subject: string, remedy: string): void {
  const most = Math.floor(constants.MAX_LENGTH / Float32Array.BYTES_PER_ELEMENT);
  if (length <= most) return;
  throw new Error(
    `${subject} has ${withCommas(length)} weights, but Node ${process.versions.node} can share ` +
      `only ${withCommas(most)} in one array. ${remedy}`,
  );
}
