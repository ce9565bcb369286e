// A LayersModel as variables and a loss.
import type { Scalar, Tensor, Variable } from '@tensorflow/tfjs-core';
import type { layers as Layers, LayersModel, LayerVariable } from '@tensorflow/tfjs-layers';
import { tf } from '../../backends/tf.js';
import { compileArguments, compiledPart } from './compile-arguments.js';
import {
  byPort,
  fullShape,
  partsOf,
  type Port,
  type Signature,
  targetShape,
} from './layers-batch.js';
import type { Tensors, VariablesModel } from './variables-model.js';

/** The places where tfjs's layers keep other layers. */
type Holder = Partial<
  Record<'layers' | 'cells', Layers.Layer[]> &
    Record<'layer' | 'cell' | 'forwardLayer' | 'backwardLayer', Layers.Layer>
>;

/** tfjs names layers as dense_Dense7, counting all that the thread has made. This counts within the model. */
function stableNames(names: string[]): string[] {
  const seen = new Map<string, string[]>();
  const renamed = (part: string): string => {
    const [, prefix, className] = /^(.+)_([A-Z]\w*?)\d+$/.exec(part) ?? [];
    if (!prefix?.replaceAll('_', '').endsWith(className.toLowerCase())) return part;
    const alike = seen.get(prefix) ?? [];
    if (!alike.includes(part)) seen.set(prefix, [...alike, part]);
    return `${prefix}_${seen.get(prefix)!.indexOf(part) + 1}`;
  };
  return names.map((name) => name.split('/').map(renamed).join('/'));
}

/** Layer by layer, since a model's own list puts the trainable first, and freezing would change the names. */
function weightsOf(layer: Layers.Layer): LayerVariable[] {
  return (layer as Holder).layers?.flatMap(weightsOf) ?? layer.weights;
}

/** By the names that they have in the model file. */
export function namedWeights(model: LayersModel): Map<string, LayerVariable> {
  const weights = [...new Set(weightsOf(model))];
  const names = stableNames(weights.map(({ originalName }) => originalName));
  const twice = names.find((name, i) => names.indexOf(name) < i);
  if (twice) throw new Error(`Two weights are named ${twice}: give their layers different names`);
  return new Map(names.map((name, i) => [name, weights[i]]));
}

/** A layer, and all that are inside it. */
export function layersIn(outer: Layers.Layer): Layers.Layer[] {
  const { layers = [], cells = [], layer, cell, forwardLayer, backwardLayer } = outer as Holder;
  const wrapped = forwardLayer ? [forwardLayer, backwardLayer] : [layer];
  const inner = [...layers, ...cells, ...wrapped, cell].filter((each) => each !== undefined);
  return [outer, ...inner.flatMap(layersIn)];
}

/** The regularizers that tfjs leaves out of a model's own, such as those of recurrent cells. */
function overlookedLosses(model: LayersModel): (() => Scalar)[] {
  const all = layersIn(model);
  const counted = new Set(
    all.flatMap((layer) => (layer as Holder).layers ?? []).flatMap(({ losses }) => losses),
  );
  return [...new Set(all.flatMap(({ losses }) => losses))].filter((loss) => !counted.has(loss));
}

export function signatureOf(model: LayersModel): Signature {
  const { loss, inputs, outputs } = compiledPart(model);
  return {
    inputs: model.inputNames.map((name, i) => ({ name, shape: inputs[i].shape })),
    outputs: model.outputNames.map((name, i) => {
      const own =
        typeof loss === 'object' ? Reflect.get(loss, Array.isArray(loss) ? i : name) : loss;
      return { name, shape: outputs[i].shape, loss: typeof own === 'string' ? own : undefined };
    }),
  };
}

/** The factor of each output's loss. */
function lossWeightsOf(model: LayersModel, outputs: Port[]): number[] {
  const factors = byPort(compileArguments(model).lossWeights ?? {}, outputs, 'lossWeights', 1);
  if (!factors.every(Number.isFinite)) throw new Error('lossWeights must be numbers');
  return factors;
}

function shaped(tensor: Tensor, wanted: Port['shape']): Tensor {
  const shape = fullShape(tensor.shape, wanted);
  return shape === tensor.shape ? tensor : tf.reshape(tensor, shape);
}

/** As in Keras, the mean is then over the examples and not over their weights, so slices add up to the batch. */
function weighted(losses: Tensor, weights: Tensor, output: string): Tensor {
  const shape = losses.shape.map((_, axis) => weights.shape[axis] ?? 1);
  if (losses.shape[0] !== weights.shape[0] || tf.util.sizeFromShape(shape) !== weights.size) {
    throw new Error(
      `sampleWeight has shape [${weights.shape.join(', ')}], but the loss of ${output} has ` +
        `[${losses.shape.join(', ')}]. Make the loss function give a value for each weight`,
    );
  }
  return tf.mul(losses, tf.reshape(tf.cast(weights, 'float32'), shape));
}

export function fromLayers(model: LayersModel): VariablesModel {
  const trainable = new Set(model.trainableWeights);
  const variables = Object.fromEntries(
    [...namedWeights(model)].map(([name, weight]) => [
      name,
      Object.assign(weight.read() as Variable, { trainable: trainable.has(weight) }),
    ]),
  );
  const signature = signatureOf(model);
  const { inputs, outputs } = signature;
  const factors = lossWeightsOf(model, outputs);
  const overlooked = overlookedLosses(model);
  const { lossFunctions, metricsTensors } = compiledPart(model);

  function run(xs: Tensor[], training: boolean): Tensor | Tensor[] {
    const fed = xs.map((x, i) => shaped(x, inputs[i].shape));
    return model.apply(fed.length === 1 ? fed[0] : fed, { training }) as Tensor | Tensor[];
  }
  function measure(
    batch: Tensors,
    training: boolean,
    wanted = metricsTensors,
  ): [Scalar, ...Scalar[]] {
    const { xs, ys, weights } = partsOf<Tensor>(batch, signature);
    const actual = [run(xs, training)].flat();
    const expected = outputs.map((output, i) => {
      const target = shaped(ys[i], targetShape(output));
      // A function of the user's gets the target's own type, as in model.fit.
      return output.loss ? tf.cast(target, 'float32') : target;
    });
    const means = outputs.map(({ name }, i) => {
      const losses = lossFunctions[i](expected[i], actual[i]);
      return tf.mean<Scalar>(weights[i] ? weighted(losses, weights[i], name) : losses);
    });
    const terms = means.map((mean, i) => (factors[i] === 1 ? mean : tf.mul(mean, factors[i])));
    // As in model.fit, the validation loss has no regularizers.
    if (training) terms.push(...model.calculateLosses(), ...overlooked.map((penalty) => penalty()));
    // With several outputs, the first metrics are their losses.
    const metrics = wanted.map(([metric, output], i) =>
      outputs.length > 1 && i < outputs.length
        ? means[i]
        : tf.mean<Scalar>(metric(expected[output], actual[output])),
    );
    return [terms.reduce((total, term) => tf.add(total, term)) as Scalar, ...metrics];
  }
  return {
    variables,
    loss: (batch, { training }) => measure(batch, training, [])[0],
    measure,
    predict: (xs) => run(byPort(xs, inputs, 'The input'), false),
  };
}
