// What a LayersModel computes with, field by field, so that a worker's copy is known to be the user's model.
import { isDeepStrictEqual } from 'node:util';
import type { layers as Layers, LayersModel } from '@tensorflow/tfjs-layers';
import { classOf } from './class-name.js';
import { compiledPart } from './compile-arguments.js';
import { layersIn } from './layers-model.js';

export interface PartSettings {
  name: string;
  fields: Record<string, unknown>;
}

/** Fields that tell a layer's history, or that only decide its first weights. */
const BOOKKEEPING =
  /^_|_$|^(id|name|built|dtype|batchInputShape|inputLength|initialWeights|inputSpec|stateSpec|(in|out)boundNodes|keptStates|fastWeightInitDuringBuild)$|(Initializer|Constraint)$/;

/** Nothing, for what is no setting: a weight, an inner layer or a function. */
function settingOf(value: unknown): unknown {
  if (Array.isArray(value)) {
    const items = value.map(settingOf);
    return items.some((item) => item !== undefined) ? items : undefined;
  }
  if (value === null || typeof value === 'function') return undefined;
  if (typeof value !== 'object') return value;
  const { getConfig, inboundNodes } = value as Partial<Layers.Layer>;
  return getConfig && !inboundNodes ? [classOf(value), getConfig.call(value)] : undefined;
}

function ofLayer(layer: Layers.Layer): PartSettings {
  const fields = Object.entries(layer)
    .filter(([key]) => !BOOKKEEPING.test(key))
    .map(([key, value]) => [key, settingOf(value)]);
  return {
    name: `the layer ${layer.name}`,
    fields: { class: classOf(layer), ...Object.fromEntries(fields) },
  };
}

/** The layers that compute, in the order in which the outputs reach them. */
export function computingLayers(model: LayersModel): Layers.Layer[] {
  const found = new Set<Layers.Layer>();
  const seen = new Set<unknown>();
  const waiting = [...model.outputs];
  for (const tensor of waiting) {
    if (seen.has(tensor) || model.inputs.includes(tensor)) continue;
    seen.add(tensor);
    waiting.push(...tensor.inputs);
    const { sourceLayer: layer } = tensor;
    const inner = 'layers' in layer ? computingLayers(layer as LayersModel) : layersIn(layer);
    for (const each of inner) if (!('layers' in each || 'sparse' in each)) found.add(each);
  }
  return [...found];
}

export function settingsOf(model: LayersModel): PartSettings[] {
  const { lossFunctions, metricsTensors } = compiledPart(model);
  const layers = computingLayers(model);
  const fields = {
    'number of layers': layers.length,
    loss: lossFunctions.map(({ name }) => name),
    metrics: metricsTensors.map(([{ name }]) => name),
  };
  return [{ name: 'the model', fields }, ...layers.map(ofLayer)];
}

/** The first way in which `copy` is not the model that has these settings. */
export function differenceFrom(wanted: PartSettings[], copy: LayersModel): string | undefined {
  const found = settingsOf(copy);
  for (const [i, { name, fields }] of wanted.entries()) {
    const other = found[i].fields;
    const key = Object.keys({ ...fields, ...other }).find(
      (each) => !isDeepStrictEqual(fields[each], other[each]),
    );
    if (key)
      return `${name} has ${key} ${JSON.stringify(other[key])} there, not ${JSON.stringify(fields[key])}`;
  }
  return undefined;
}
