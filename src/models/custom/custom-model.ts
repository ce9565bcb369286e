// The module from which a worker gets a user's model: what their module exports, or a copy of their object.
import type { LayersModel } from '@tensorflow/tfjs-layers';
import { tf, tidyValues } from '../../backends/tf.js';
import { inContext, messageOf } from '../../common/errors.js';
import { deriveSeed, Random } from '../../common/random.js';
import { importFile } from '../../io/modules.js';
import type { Model } from '../model.js';
import { recordingCompiles } from './compile-arguments.js';
import { describeVariables, type ModelDescription } from './description.js';
import { fuseLayers } from './fused-layers.js';
import { buildCopy, type Original, variablesOfCopy } from './layers-copy.js';
import { describeLayers, type LayersDescription } from './layers-description.js';
import { withQuickOrthogonal } from './quick-orthogonal.js';
import { rowsOf, tensorsOf, type Tree, treeOf } from './tensor-trees.js';
import { asVariablesModel, isLayersModel } from './user-model.js';
import type { VariablesModel } from './variables-model.js';

export interface ModuleOptions {
  path: string;
  /** The run's. Every device makes the model with it, so that even random constants agree. */
  seed: number;
  /** The object that was given to `fit`. */
  original?: Original;
}

export type Query = { predict: Tree } | { measure: Tree };
export type Prediction = { outputs: Tree } | { failure: string };
/** The loss and the other metrics, over a batch. */
export type Measured = { means: number[] } | { failure: string };

interface UserModel {
  model: VariablesModel;
  layersModel?: LayersModel;
  layers?: LayersDescription;
}

/** A thread makes it once, since tfjs refuses a second variable of the same name. */
let made: UserModel | undefined;

/** A random op of tfjs that is given no seed takes one from Math.random. This thread is the model's alone. */
function seedThread(seed: number): void {
  const random = new Random(seed);
  Math.random = () => random.uniform();
}

async function exportOf(path: string): Promise<unknown> {
  const backend = tf.getBackend();
  const { default: exported } = await importFile(path, 'model module');
  // The module may have imported another backend.
  await tf.setBackend(backend);
  return exported;
}

async function makeModel({ path, seed, original }: ModuleOptions): Promise<UserModel> {
  seedThread(deriveSeed(seed, 'weights'));
  if (original?.plan) return asUserModel(buildCopy(original.plan), original);
  const exported = await exportOf(path);
  try {
    return asUserModel(typeof exported === 'function' ? await exported() : exported, original);
  } catch (error) {
    throw inContext(`The default export of ${path}`, error);
  }
}

function asUserModel(given: unknown, original?: Original): UserModel {
  const model = asVariablesModel(given);
  if (!isLayersModel(given) && original) throw new Error('fit needs it to be a LayersModel');
  if (!isLayersModel(given)) return { model };
  if (!original) return { model, layersModel: given, layers: describeLayers(given) };
  return { model: { ...model, variables: variablesOfCopy(given, original) }, layersModel: given };
}

async function userModel(options: ModuleOptions): Promise<UserModel> {
  return (made ??= await recordingCompiles(() => withQuickOrthogonal(() => makeModel(options))));
}

export async function describeModel(options: ModuleOptions): Promise<ModelDescription> {
  const { model, layers } = await userModel(options);
  return describeVariables(model.variables, (variable) => variable.trainable, layers);
}

/** A query that does not fit is its sender's fault, and no failure of the worker. */
function answerOf(model: VariablesModel, query: Query, path: string): Prediction | Measured {
  try {
    if ('measure' in query) {
      seedThread(0);
      const batch = tensorsOf(query.measure);
      const means = model.measure?.(batch, false) ?? [model.loss(batch, { training: false })];
      return { means: means.map((mean) => mean.dataSync()[0]) };
    }
    if (!model.predict) throw new Error(`The model of ${path} has no function "predict"`);
    return { outputs: treeOf(model.predict(tensorsOf(query.predict))) };
  } catch (error) {
    return { failure: messageOf(error) };
  }
}

export async function createModel(
  options: ModuleOptions,
): Promise<Model<Tree, Query, Prediction | Measured>> {
  const { path, original } = options;
  const { model, layersModel } = await userModel(options);
  // Only now is the backend the run's: the first worker makes the model earlier, to describe it.
  if (layersModel) fuseLayers(layersModel);
  return {
    variables: model.variables,
    loss(slice, seed) {
      seedThread(seed);
      const batch = tensorsOf(slice);
      // Only a History shows the metrics of training batches.
      const [mean, ...others] = original
        ? model.measure!(batch, true)
        : [model.loss(batch, { training: true })];
      if (mean?.rank !== 0) throw new Error(`The loss of ${path} must be a scalar tensor`);
      const rows = rowsOf(slice);
      const metrics = others.map((each) => each.dataSync()[0] * rows);
      return { sum: tf.mul(mean, rows), count: rows, labels: rows, metrics };
    },
    answer: (query) => tidyValues(() => answerOf(model, query, path)),
  };
}
