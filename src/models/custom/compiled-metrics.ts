// What a LayersModel measures beside its loss: the loss of each of several outputs, and the metrics of `compile()`.
import type { LayersModel } from '@tensorflow/tfjs-layers';
import { compiledPart } from './compile-arguments.js';
import { stockNameOf } from './stock-parts.js';

export interface ModelMetric {
  /** As in a `History`. */
  name: string;
  /** Unknown for a function of the user's that does not say. */
  lowerIsBetter?: boolean;
}

export const LOSS: ModelMetric = { name: 'loss', lowerIsBetter: true };

/** tfjs's other metrics are errors and losses. Its cosine proximity is negated. */
const SCORES = /(Accuracy|precision|recall|r2Score)$/;

/** The loss, and then what `measure` gives, in its order. */
export function metricsOf(model: LayersModel): ModelMetric[] {
  const compiled = compiledPart(model);
  const { outputs, metricsTensors, metrics } = compiled;
  const names = Reflect.get(compiled, 'getDedupedMetricsNames').call(compiled) as string[];
  const given = [metrics?.constructor === Object ? Object.values(metrics) : metrics].flat(2);
  const others = metricsTensors.map(([code], i): boolean | undefined => {
    if (outputs.length > 1 && i < outputs.length) return true;
    const isOwn = given.includes(code) && !stockNameOf(code);
    return isOwn ? Reflect.get(code, 'lowerIsBetter') : !SCORES.test(code.name);
  });
  return [LOSS, ...others.map((lowerIsBetter, i) => ({ name: names[i + 1], lowerIsBetter }))];
}
