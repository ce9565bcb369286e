import { Random } from '#dist/common/random.js';
import { defaultsOf } from '#dist/config/resolve.js';
import { trainingOptions } from '#dist/training/options/all.js';

/** Options of a Transformer small enough for the CPU backend. */
export function smallModel(overrides = {}) {
  return {
    ...defaultsOf(trainingOptions),
    'dim-vocabs': [19, 19],
    'dim-emb': 8,
    'transformer-heads': 2,
    'transformer-dim-ffn': 12,
    'enc-depth': 2,
    'dec-depth': 2,
    'weight-init': 'marian',
    ...overrides,
  };
}

/** Pairs of random words below 19, of two to seven tokens with the end marker. */
export function randomExamples(count, seed) {
  const random = new Random(seed);
  const side = () => [
    ...Array.from({ length: 1 + random.below(6) }, () => 2 + random.below(17)),
    0,
  ];
  return Array.from({ length: count }, (_, line) => ({ line, sides: [side(), side()] }));
}
