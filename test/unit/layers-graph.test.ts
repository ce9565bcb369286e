import * as tf from '@tensorflow/tfjs';
import { expect, test } from 'vitest';
import { activateBackend } from '#dist/backends/activate.js';
import { buildGraph, describeGraph } from '#dist/models/custom/layers-graph.js';
import { weightsInOrder as weightsOf } from '#dist/models/custom/layers-copy.js';
import { differenceFrom, settingsOf } from '#dist/models/custom/layers-settings.js';
import { layerZoo } from '../support/layer-zoo.js';

await activateBackend({ backend: 'cpu' });

const penaltiesOf = (model) => model.calculateLosses().map((each) => each.arraySync());

test.each(Object.entries(layerZoo))('a copy of %s computes what the model does', (_, make) => {
  const model = make();
  const x = tf.randomUniform([2, ...model.inputs[0].shape.slice(1)], 0, 2, 'float32', 1);
  const copy = buildGraph(structuredClone(describeGraph(model)));
  for (const each of [model, copy]) each.compile({ loss: 'meanSquaredError', optimizer: 'sgd' });

  const copied = weightsOf(copy);
  expect(copied).toHaveLength(weightsOf(model).length);
  for (const [i, weight] of weightsOf(model).entries()) copied[i].write(weight.read());
  expect(copy.predict(x).arraySync()).toEqual(model.predict(x).arraySync());
  expect(penaltiesOf(copy)).toEqual(penaltiesOf(model));

  // Training leaves dropout masks in the layers.
  model.apply(x, { training: true });
  expect(differenceFrom(structuredClone(settingsOf(model)), copy)).toBeUndefined();
});
