import { pack, wordsOf } from '#dist/optimizers/packed-moments.js';
import { randomFloats } from './backends.js';

/** Random arrays and settings for one step of an optimizer. */
export function stepCase(rule, length) {
  const names = ['weights', 'gradient', 'momentum', 'squares', 'average', 'snapshot'];
  const arrays = Object.fromEntries(names.map((name, i) => [name, randomFloats(length, i)]));
  const { momentum, squares } = arrays;
  squares.set(squares.map(Math.abs));
  if (rule === 'packedAdam')
    wordsOf(momentum).set([...momentum].map((mean, i) => pack(mean, squares[i])));
  const constants = { beta1: 0.9, beta2: 0.98, epsilon: 1e-9, weightDecay: 0.1 };
  const facts = { gradientScale: 0.7, rate: 0.1, correction1: 0.5, correction2: 0.2, seed: 5 };
  return { arrays, settings: { rule, ...constants, ...facts, smoothing: 0.3, lookahead: 0.9 } };
}
