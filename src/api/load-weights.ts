import { tf } from '../backends/tf.js';
import { asVariablesModel, type CustomModel } from '../models/custom/user-model.js';
import { requireTensors } from '../models/layout.js';
import { readModelFile } from '../models/formats/npz.js';

/** Gives a plain tfjs model the weights that training saved at `path`. If one does not fit, none is set. */
export async function loadWeights(model: CustomModel, path: string): Promise<void> {
  const { tensors } = await readModelFile(path);
  const variables = Object.entries(asVariablesModel(model).variables);
  requireTensors(
    variables.map(([name, { shape }]) => ({ name, shape })),
    tensors,
    path,
  );
  for (const [name, variable] of variables)
    tf.tidy(() =>
      variable.assign(tf.tensor(tensors.get(name)!.data as Float32Array, variable.shape)),
    );
}
