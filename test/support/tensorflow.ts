import { findTensorflow } from '#dist/backends/tensorflow/installation.js';

export function needTensorflow({ skip }) {
  skip(!findTensorflow(), 'run "npm run setup:tensorflow"');
}
