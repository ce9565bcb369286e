// The layers of a LayersModel and their wiring, as plain values from which another thread builds the same model.
// tfjs's own JSON would turn a layer that two inner models share into two, and it has no place for a state tensor.
import type { DataType, serialization } from '@tensorflow/tfjs-core';
import type { layers as Layers, LayersModel, SymbolicTensor } from '@tensorflow/tfjs-layers';
import { tf, tfLayers } from '../../backends/tf.js';
import { messageOf } from '../../common/errors.js';
import { mapValues } from '../../common/records.js';
import { NEEDS_MODULE, stockClassOf } from './stock-parts.js';

/** A tensor is the number of the step that gives it, and its place among that step's outputs. */
type TensorId = [step: number, output: number];

type Step =
  | { name: string; batchShape: (number | null)[]; dtype: DataType }
  | { layer: number; inputs: TensorId[] };

type LayerEntry =
  | { name: string; className: string; config: serialization.ConfigDict }
  | { name: string; steps: Step[]; inputs: TensorId[]; outputs: TensorId[] };

/** Each layer once, inner ones first, so the model itself is last. */
export type LayersGraph = LayerEntry[];

/** The weights are set afterwards, and an orthogonal start would take seconds. Constraints are the optimizer's. */
function forReplica(value: unknown, key = ''): unknown {
  if (value && key.endsWith('Initializer')) return { className: 'Zeros', config: {} };
  if (key.endsWith('Constraint')) return null;
  if (Array.isArray(value)) return value.map((each) => forReplica(each));
  return value?.constructor === Object ? mapValues({ ...value }, forReplica) : value;
}

/** tfjs leaves these out of the configs of separable convolutions and of alpha dropout. */
const OMITTED = ['depthMultiplier', 'noiseShape'];

function configOf(layer: Layers.Layer): serialization.ConfigDict {
  const omitted = Object.entries(layer).filter(([key]) => OMITTED.includes(key));
  const config = { ...Object.fromEntries(omitted), ...layer.getConfig() };
  return forReplica(config) as serialization.ConfigDict;
}

export function describeGraph(model: LayersModel): LayersGraph {
  const graph: LayersGraph = [];
  const places = new Map<Layers.Layer, number>();

  function describeWiring({ name, inputs, outputs }: LayersModel): LayerEntry {
    const steps: Step[] = [];
    const ids = new Map<SymbolicTensor, TensorId>();
    for (const input of inputs) {
      const { sourceLayer, shape: batchShape, dtype } = input;
      ids.set(input, [steps.push({ name: sourceLayer.name, batchShape, dtype }) - 1, 0]);
    }
    function idOf(tensor: SymbolicTensor): TensorId {
      if (!ids.has(tensor)) {
        const { sourceLayer: layer } = tensor;
        const step = steps.push({ inputs: tensor.inputs.map(idOf), layer: placeOf(layer) }) - 1;
        const node = layer.inboundNodes.find((each) => each.outputTensors.includes(tensor))!;
        for (const [i, output] of node.outputTensors.entries()) ids.set(output, [step, i]);
      }
      return ids.get(tensor)!;
    }
    return { name, steps, inputs: inputs.map(idOf), outputs: outputs.map(idOf) };
  }

  function placeOf(layer: Layers.Layer): number {
    if (!places.has(layer)) {
      const { name } = layer;
      const className = stockClassOf(layer, `The layer ${name}`);
      const entry =
        'layers' in layer
          ? describeWiring(layer as LayersModel)
          : { name, className, config: configOf(layer) };
      places.set(layer, graph.push(entry) - 1);
    }
    return places.get(layer)!;
  }

  graph.push(describeWiring(model));
  return graph;
}

function buildLayer(entry: LayerEntry, built: Layers.Layer[]): Layers.Layer {
  const { input, model } = tfLayers();
  if ('config' in entry) {
    // This thread has registered only tfjs's own classes.
    const found = tf.serialization.SerializationMap.getMap().classNameMap[entry.className];
    if (!found) throw new Error(`${entry.className} is a custom class`);
    const [layerClass, fromConfig] = found;
    return fromConfig(layerClass, entry.config) as Layers.Layer;
  }
  const given: SymbolicTensor[][] = [];
  const tensorOf = ([step, output]: TensorId): SymbolicTensor => given[step][output];
  for (const step of entry.steps) {
    const fed = 'layer' in step ? step.inputs.map(tensorOf) : [];
    const outputs =
      'layer' in step ? built[step.layer].apply(fed.length === 1 ? fed[0] : fed) : input(step);
    given.push([outputs as SymbolicTensor].flat());
  }
  const [inputs, outputs] = [entry.inputs.map(tensorOf), entry.outputs.map(tensorOf)];
  return model({ name: entry.name, inputs, outputs });
}

/** Its weights are zeros, and it is not compiled. */
export function buildGraph(graph: LayersGraph): LayersModel {
  const built: Layers.Layer[] = [];
  for (const entry of graph) {
    try {
      built.push(buildLayer(entry, built));
    } catch (error) {
      // tfjs's message for an unknown class goes on with advice that would not help.
      const [cause] = messageOf(error).split('. ');
      throw new Error(`A worker cannot make the layer ${entry.name}: ${cause}. ${NEEDS_MODULE}`, {
        cause: error,
      });
    }
  }
  return built.at(-1) as LayersModel;
}
