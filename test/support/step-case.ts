import { pack, wordsOf } from '#dist/optimizers/packed-moments.js';
import { randomFloats } from './backends.js';

/** The rules of tfjs that Marian lacks. */
export const TFJS_RULES = [
  'momentum',
  'nesterov',
  'rmsprop',
  'centered-rmsprop',
  'adamax',
  'adadelta',
];

/** Random arrays and settings for one step of an optimizer. Muon takes them as a matrix of this shape. */
export function stepCase(rule, length, shape = [length / 16, 16]) {
  const names = ['weights', 'gradient', 'momentum', 'squares', 'average', 'snapshot'];
  const arrays = Object.fromEntries(names.map((name, i) => [name, randomFloats(length, i)]));
  const { momentum, squares } = arrays;
  squares.set(squares.map(Math.abs));
  if (rule === 'adamax') arrays.peaks = randomFloats(length, 6).map(Math.abs);
  if (rule === 'adadelta') arrays.stepSquares = randomFloats(length, 6).map(Math.abs);
  // The square of a mean is less than the mean of the squares.
  if (rule === 'centered-rmsprop')
    arrays.mean = squares.map((value, i) => (Math.sign(momentum[i]) * Math.sqrt(value)) / 2);
  // A tensor's padding has no gradient, and so no momentum.
  for (const array of [arrays.gradient, momentum]) array.fill(0, shape[0] * shape[1]);
  if (rule === 'packedAdam') {
    wordsOf(momentum).set([...momentum].map((mean, i) => pack(mean, squares[i])));
    delete arrays.squares;
  }
  const constants = { betas: [0.9, 0.98], epsilon: 1e-9, weightDecay: 0.1, correctsBias: true };
  const facts = { gradientScale: 0.7, rate: 0.1, corrections: [0.5, 0.2], seed: 5 };
  const settings = {
    ...constants,
    ...facts,
    beta: 0.8,
    rho: 0.7,
    floor: 1e-11,
    rateDecay: 0.1,
    tensor: { shape },
    smoothing: 0.3,
    lookahead: 0.9,
  };
  return { arrays, settings: { ...settings, rule: rule === 'packedAdam' ? 'adam' : rule } };
}
