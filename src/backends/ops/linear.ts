import { tf } from '../tf.js';
import { type Dropout, NO_DROPOUT, plainDropout } from './dropout.js';
import { fusedOp } from './fused.js';

/** In the order of `Activation` in native/linear.cc. */
export const ACTIVATIONS = ['none', 'relu', 'swish', 'gelu'] as const;
type Activation = (typeof ACTIVATIONS)[number];

const activate: Record<Activation, (x: tf.Tensor) => tf.Tensor> = {
  none: (x) => x,
  relu: (x) => tf.relu(x),
  swish: (x) => tf.mul(x, tf.sigmoid(x)),
  gelu: (x) => tf.mul(tf.mul(x, 0.5), tf.add(tf.erf(tf.mul(x, Math.SQRT1_2)), 1)),
};

/** `dropout(activation(x w + bias))`, for `x` of shape [rows, inputs]. */
export const linear = fusedOp(
  'GraphgroupLinear',
  (
    { x, w, bias }: { x: tf.Tensor; w: tf.Tensor; bias?: tf.Tensor },
    attrs: {
      /** Whether `w` is [outputs, inputs] rather than [inputs, outputs]. */
      transposed?: boolean;
      activation?: Activation;
      dropout?: Dropout;
    },
  ) => {
    const product = tf.matMul(x, w, false, attrs.transposed);
    const activated = activate[attrs.activation ?? 'none'](bias ? tf.add(product, bias) : product);
    return plainDropout(activated, attrs.dropout ?? NO_DROPOUT);
  },
);

/** ReLU, whose stock gradient takes three kernels. */
export const rectify = fusedOp('GraphgroupRectify', ({ x }: { x: tf.Tensor }, _attrs: object) =>
  tf.relu(x),
);
