// tfjs's categorical cross-entropies on a fused op.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { LayersModel } from '@tensorflow/tfjs-layers';
import { crossEntropy, PROBABILITY_MARGIN } from '../../backends/ops/cross-entropy.js';
import { tf } from '../../backends/tf.js';
import { compiledPart } from './compile-arguments.js';
import { signatureOf } from './layers-model.js';

/** Gives nothing for a case that it leaves to tfjs. */
type FusedLoss = (targets: Tensor, x: Tensor) => Tensor | undefined;

const categoricalCrossentropy: FusedLoss = (targets, x) =>
  targets.dtype === 'float32' && tf.util.arraysEqual(targets.shape, x.shape)
    ? crossEntropy({ x }, { targets })
    : undefined;

const sparseCategoricalCrossentropy: FusedLoss = (targets, x) => {
  const classes = tf.cast(tf.floor(tf.reshape(targets, [-1])), 'int32');
  const oneHot = tf.cast(tf.oneHot(classes, x.shape.at(-1)!), 'float32');
  const kept = tf.clipByValue(x, PROBABILITY_MARGIN, 1 - PROBABILITY_MARGIN);
  return crossEntropy({ x: kept }, { targets: tf.reshape(oneHot, x.shape) });
};

const FUSED = new Map(Object.entries({ categoricalCrossentropy, sparseCategoricalCrossentropy }));

export function fuseLosses(model: LayersModel): void {
  if (!model.optimizer) return;
  const { lossFunctions } = compiledPart(model);
  for (const [i, { loss }] of signatureOf(model).outputs.entries()) {
    const fused = FUSED.get(loss ?? '');
    const stock = lossFunctions[i];
    if (!fused) continue;
    lossFunctions[i] = (targets, x): Tensor =>
      (x.dtype === 'float32' && x.size > 0 && tf.tidy(() => fused(targets, x))) ||
      stock(targets, x);
  }
}
