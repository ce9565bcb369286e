// Adam, with AdamW's weight decay. With no `squares` array, both moments are packed in `momentum`.
import { randomBits } from '../../common/random.js';
import { meanOf, pack, packedMoments, squaresOf, wordsOf } from '../packed-moments.js';
import { type StepSettings, type UpdateRule, usableEpsilon } from '../update-rule.js';

export const ADAM_CORRECTIONS = 'adam_denoms';

export interface Given {
  beta1?: number;
  beta2?: number;
  betas?: number[];
  epsilon?: number;
  'weight-decay'?: number;
  'bias-correction'?: boolean;
  'adam-moments': string;
}

export interface Hyperparameters {
  betas: [number, number];
  epsilon: number;
  weightDecay: number;
  correctsBias: boolean;
}

/** What each moment is divided by. The corrections of a tensor that is not trained stay zeros. */
function divisors({ corrections, correctsBias }: StepSettings & Hyperparameters): [number, number] {
  return correctsBias && corrections[0] > 0 ? [corrections[0], corrections[1]] : [1, 1];
}

export const adam: UpdateRule<Given, Hyperparameters> = {
  params: ['beta1', 'beta2', 'epsilon', 'weight-decay'],
  groupSettings: ['betas', 'weight-decay', 'bias-correction'],
  savedNames: { momentum: 'adam_mt', squares: 'adam_vt' },
  savedCorrections: ADAM_CORRECTIONS,

  configure({ beta1 = 0.9, beta2 = 0.999, betas = [], ...given }) {
    if (beta1 >= 1 || beta2 >= 1)
      throw new Error('The first two values of "optimizer-params" must be less than 1');
    return {
      hyperparameters: {
        betas: [betas[0] ?? beta1, betas[1] ?? beta2],
        epsilon: usableEpsilon(given.epsilon),
        weightDecay: given['weight-decay'] ?? 0,
        correctsBias: given['bias-correction'] ?? true,
      },
      packing: given['adam-moments'] === 'bfloat16' ? packedMoments : undefined,
    };
  },

  // The weight that all gradients so far have in each moment: 1 - beta^steps, unless the betas change.
  advance: (corrections, { betas }) => betas.map((beta, i) => beta * corrections[i] + (1 - beta)),

  plain({ weights, momentum, squares }, step) {
    const [beta1, beta2] = step.betas;
    const [correction1, correction2] = divisors(step);
    const words = wordsOf(momentum);
    return (gradient, i) => {
      const m = beta1 * (squares ? momentum[i] : meanOf(words[i])) + (1 - beta1) * gradient;
      const v = beta2 * (squares ? squares[i] : squaresOf(words[i])) + (1 - beta2) * gradient ** 2;
      if (squares) {
        momentum[i] = m;
        squares[i] = v;
      } else words[i] = pack(m, v, randomBits(step.seed, i));
      const deviation = Math.sqrt(v / correction2) + step.epsilon;
      return m / correction1 / deviation + step.weightDecay * weights[i];
    };
  },

  fused(addon, common, { momentum, squares }, step) {
    const scalars = [...step.betas, step.epsilon, step.weightDecay, ...divisors(step)] as const;
    addon.adamStep(...common, momentum, squares, ...scalars, step.seed);
  },
};
