// The module from which a worker gets a model that a user's module exports.
import { tf, tidyValues } from '../../backends/tf.js';
import { inContext, messageOf } from '../../common/errors.js';
import { deriveSeed, Random } from '../../common/random.js';
import { importFile } from '../../io/modules.js';
import type { Model, ParameterSpec } from '../model.js';
import { recordingCompiles } from './compile-arguments.js';
import { fuseLayers } from './fused-layers.js';
import { isMatrix } from './hidden-matrices.js';
import { describeLayers, type LayersDescription } from './layers-description.js';
import { withQuickOrthogonal } from './quick-orthogonal.js';
import { rowsOf, tensorsOf, type Tree, treeOf } from './tensor-trees.js';
import { asVariablesModel, isLayersModel } from './user-model.js';
import type { VariablesModel } from './variables-model.js';

export interface ModuleOptions {
  path: string;
  /** The run's. Every device makes the model with it, so that even random constants agree. */
  seed: number;
}

/** Inputs that do not fit are the hook's fault, and no failure of the worker. */
export type Prediction = { outputs: Tree } | { failure: string };

interface UserModel {
  model: VariablesModel;
  layers?: LayersDescription;
}

/** A thread makes it once, since tfjs refuses a second variable of the same name. */
let made: UserModel | undefined;

/** A random op of tfjs that is given no seed takes one from Math.random. This thread is the model's alone. */
function seedThread(seed: number): void {
  const random = new Random(seed);
  Math.random = () => random.uniform();
}

async function makeModel({ path, seed }: ModuleOptions): Promise<UserModel> {
  seedThread(deriveSeed(seed, 'weights'));
  const backend = tf.getBackend();
  const { default: exported } = await importFile(path, 'model module');
  // The module may have imported another backend.
  await tf.setBackend(backend);
  try {
    const given: unknown = typeof exported === 'function' ? await exported() : exported;
    const model = asVariablesModel(given);
    if (isLayersModel(given)) fuseLayers(given);
    return { model, layers: isLayersModel(given) ? describeLayers(given) : undefined };
  } catch (error) {
    throw inContext(`The default export of ${path}`, error);
  }
}

async function userModel(options: ModuleOptions): Promise<UserModel> {
  return (made ??= await recordingCompiles(() => withQuickOrthogonal(() => makeModel(options))));
}

/** The model's variables, with the values that it starts from, and the rest of a LayersModel. */
export async function describeModel(options: ModuleOptions): Promise<{
  variables: { spec: ParameterSpec; data: Float32Array }[];
  layers?: LayersDescription;
}> {
  const { model, layers } = await userModel(options);
  const variables = Object.entries(model.variables).map(([name, variable]) => ({
    spec: {
      name,
      shape: variable.shape,
      start: { fill: 0 },
      isState: !variable.trainable,
      isHiddenMatrix: isMatrix(variable.shape) && !layers?.notHidden.includes(name),
      constraint: layers?.constraints.get(name),
    },
    data: variable.dataSync<'float32'>(),
  }));
  return { variables, layers };
}

export async function createModel(options: ModuleOptions): Promise<Model<Tree, Tree, Prediction>> {
  const { path } = options;
  const { model } = await userModel(options);
  return {
    variables: model.variables,
    loss(slice, seed) {
      seedThread(seed);
      const mean = model.loss(tensorsOf(slice));
      if (mean?.rank !== 0) throw new Error(`The loss of ${path} must be a scalar tensor`);
      const rows = rowsOf(slice);
      return { sum: tf.mul(mean, rows), count: rows, labels: rows };
    },
    answer(inputs) {
      try {
        if (!model.predict) throw new Error(`The model of ${path} has no function "predict"`);
        return { outputs: tidyValues(() => treeOf(model.predict!(tensorsOf(inputs)))) };
      } catch (error) {
        return { failure: messageOf(error) };
      }
    },
  };
}
