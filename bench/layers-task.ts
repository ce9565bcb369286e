// What every trainer is given in `npm run bench -- layers`: a model and its examples.
import type { LayersModel, layers as Layers } from '@tensorflow/tfjs-layers';
import tfl = require('@tensorflow/tfjs-layers');
import { tf } from '#dist/backends/tf.js';
import type { Random } from '#dist/common/random.js';

export const BATCH = 128;
export const EPOCHS = 3;
/** tfjs's defaults for Adam. */
export const ADAM = { rate: 0.001, betas: [0.9, 0.999], epsilon: 1e-7 };

const HELD_OUT_EXAMPLES = 1024;

/** Each has a module `layers-NAME.ts`, and a model of the same name in peers/torch_layers.py. */
export const MODELS = ['dense', 'convolutional', 'lstm'] as const;
export type ModelName = (typeof MODELS)[number];

export type Examples = Record<'xs' | 'ys', tf.Tensor>;

interface TaskModule {
  default(): LayersModel;
  examples(count: number, seed: number): Examples;
  TRAINING_EXAMPLES: number;
}

export interface Task {
  name: ModelName;
  createModel(): LayersModel;
  training: Examples;
  heldOut: Examples;
}

/** Seconds from the start to the end of each epoch and of everything, and the held-out accuracy afterwards. */
export interface Outcome {
  epochEnds: number[];
  seconds: number;
  accuracy: number;
}

export async function loadTask(name: ModelName): Promise<Task> {
  const module = new URL(`layers-${name}.js`, import.meta.url);
  const task: TaskModule = await import(module.href);
  return {
    name,
    createModel: task.default,
    training: task.examples(task.TRAINING_EXAMPLES, 2),
    heldOut: task.examples(HELD_OUT_EXAMPLES, 3),
  };
}

export function compiled(layers: Layers.Layer[], loss: string): LayersModel {
  const model = tfl.sequential({ layers });
  const optimizer = tf.train.adam(ADAM.rate, ADAM.betas[0], ADAM.betas[1], ADAM.epsilon);
  model.compile({ loss, optimizer, metrics: ['accuracy'] });
  return model;
}

/** So that every run of tfjs starts from the same weights. */
export function glorot(seed: number): ReturnType<typeof tfl.initializers.glorotUniform> {
  return tfl.initializers.glorotUniform({ seed });
}

/** Uniform between `-scale` and `scale`. */
export function draw(random: Random, length: number, scale = 1): Float32Array {
  return new Float32Array(length).map(() => scale * (2 * random.uniform() - 1));
}

export function accuracyOf(model: LayersModel, { xs, ys }: Examples): number {
  return tf.tidy(() => {
    const [, accuracy] = model.evaluate(xs, ys, { batchSize: BATCH }) as tf.Scalar[];
    return accuracy.dataSync()[0];
  });
}
