import { needGpus } from '../support/gpus.js';
import { test } from 'vitest';
import { expectLineToTrain } from '../support/line-model.js';
import { needTensorflow } from '../support/tensorflow.js';

test.for([
  ['on a GPU', { 'cpu-threads': 0, backend: 'cuda' }, needGpus],
  ['on TensorFlow', { backend: 'tensorflow' }, needTensorflow],
])('variables and a loss train %s, with their state, and load back', ([, mode, need], context) => {
  need(context);
  return expectLineToTrain(mode);
});
