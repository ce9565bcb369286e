// Adam's two moments in one 32-bit word, as bfloat16: the mean in the high half, the squares in the low.
//
// Each step changes the squares by as little as a thousandth, which rounding to the nearest bfloat16
// would always undo. So rounding is random: up with a chance of the share that is cut off.
import type { Packing } from './update-rule.js';

/** The noise that rounds both halves to the nearest. */
const HALFWAY = 0x80008000;

const floats = new Float32Array(2);
const bits = wordsOf(floats);

export function wordsOf({ buffer, byteOffset, length }: Float32Array): Uint32Array {
  return new Uint32Array(buffer, byteOffset, length);
}

/** Each half of `noise` decides the rounding of one moment. */
export function pack(mean: number, squares: number, noise = HALFWAY): number {
  floats[0] = mean;
  floats[1] = squares;
  return ((bits[0] + (noise >>> 16)) & 0xffff0000) | ((bits[1] + (noise & 0xffff)) >>> 16);
}

export function meanOf(word: number): number {
  bits[0] = word & 0xffff0000;
  return floats[0];
}

export function squaresOf(word: number): number {
  bits[0] = word << 16;
  return floats[0];
}

export const packedMoments: Packing = {
  key: 'momentum',
  pack({ momentum, squares }, packed) {
    const words = wordsOf(packed);
    for (let i = 0; i < words.length; i++) words[i] = pack(momentum[i], squares[i]);
  },
  unpack(packed) {
    const words = wordsOf(packed);
    return {
      momentum: packed.map((_, i) => meanOf(words[i])),
      squares: packed.map((_, i) => squaresOf(words[i])),
    };
  },
  refusal: (other) => `"adam-moments" cannot be bfloat16 while some tensors have ${other}`,
};
