// Small models, each with something that its author asks of training.
import * as tf from '@tensorflow/tfjs-core';
import * as tfl from '@tensorflow/tfjs-layers';

const { constraints, initializers, layers } = tfl;

export function dense(units, more) {
  return layers.dense({
    units,
    kernelInitializer: initializers.glorotUniform({ seed: 1 }),
    ...more,
  });
}

export function compiled(stack, args) {
  const model = tfl.sequential({ layers: stack });
  model.compile({ loss: 'meanSquaredError', optimizer: 'sgd', ...args });
  return model;
}

const plain = (optimizer) => () =>
  compiled([dense(3, { inputShape: [1], activation: 'tanh' }), dense(1)], {
    optimizer: optimizer(),
    metrics: ['mse'],
  });

export const adam = plain(() => tf.train.adam(0.05, 0.7, 0.9, 0.01));
export const adagrad = plain(() => tf.train.adagrad(0.2, 0.5));
export const momentum = plain(() => tf.train.momentum(0.1, 0.9));

/** The second kernel spans several shards. */
export const constrained = () =>
  compiled(
    [
      dense(9, {
        inputShape: [1],
        kernelConstraint: constraints.minMaxNorm({ minValue: 2, maxValue: 3, rate: 0.5, axis: -1 }),
        biasConstraint: constraints.nonNeg(),
      }),
      dense(20, { kernelConstraint: constraints.unitNorm({}), activation: 'tanh' }),
      dense(1, { kernelConstraint: constraints.maxNorm({ maxValue: 0.5 }) }),
    ],
    { optimizer: tf.train.sgd(0.1) },
  );

/** Its only tensor cannot be cut, so all ranks but one own nothing. */
export const loneConstrained = () =>
  compiled(
    [
      dense(1, {
        inputShape: [1],
        useBias: false,
        kernelConstraint: constraints.maxNorm({ maxValue: 0.5 }),
      }),
    ],
    {
      optimizer: tf.train.adam(0.1),
    },
  );

export const noisy = () =>
  compiled(
    [
      layers.dense({ inputShape: [1], units: 8 }),
      layers.dropout({ rate: 0.5 }),
      layers.gaussianNoise({ stddev: 0.1 }),
      layers.dense({ units: 1 }),
    ],
    { optimizer: tf.train.adagrad(0.1) },
  );

/** A sum of squared distances from 3. Each variable starts at the length of its name. */
export const variablesNamed = (names) => () => {
  const variables = Object.fromEntries(
    names.map((name) => [name, tf.variable(tf.scalar(name.length))]),
  );
  const loss = () => tf.addN(Object.values(variables).map((each) => tf.square(tf.sub(each, 3))));
  return { variables, loss };
};

export function assigning() {
  const w = tf.variable(tf.scalar(1));
  function loss() {
    w.assign(tf.scalar(2));
    return tf.square(w);
  }
  return { variables: { w }, loss };
}
