// Marian's names for the files that lie beside a model.
import { decoderPath } from '../../models/formats/decoder-config.js';

export const optimizerPath = (model: string): string => `${model}.optimizer.npz`;
export const progressPath = (model: string): string => `${model}.progress.yml`;
export const configPath = (model: string): string => `${model}.yml`;
export const bestPath = (model: string, metric: string): string => `${model}.best-${metric}.npz`;
/** The model that a `valid-script` reads. */
export const scriptModelPath = (model: string): string => `${model}.dev.npz`;
/** The validation pairs that `valid-hold-out` takes from the corpus. */
export const heldOutPaths = (model: string): string[] =>
  ['source', 'target'].map((side) => `${model}.held-out.${side}`);

export function iterationPath(model: string, updates: number | string): string {
  return model.replace(/\.npz$/, `.iter${updates}.npz`);
}

export function checkpointPaths(model: string): string[] {
  return [model, optimizerPath(model), progressPath(model), configPath(model), decoderPath(model)];
}
