// `classWeight` of `model.fit`, as a weight for each example.
import type { ClassWeight, ModelFitArgs } from '@tensorflow/tfjs-layers';
import { byPort, type Output, partsOf, type Signature } from './layers-batch.js';
import type { Leaf, Tree } from './tensor-trees.js';

export type ClassWeights = (ClassWeight | null)[];

/** Those of each output. */
export function classWeightsOf(
  given: ModelFitArgs['classWeight'],
  { outputs }: Signature,
): ClassWeights {
  const values = Object.values(given ?? {});
  if (values.length === 0) return outputs.map(() => null);
  const isOfOne = values.every((value) => typeof value === 'number');
  if (isOfOne && outputs.length === 1) return [{ ...given } as ClassWeight];
  return byPort<ClassWeight | null>(given, outputs, 'classWeight', null);
}

function weightsByClass({ values, shape }: Leaf, weights: ClassWeight, output: Output): Leaf {
  const [rows, width = 1] = shape;
  if (shape.length > 2)
    throw new Error(`classWeight needs one class for each example, which ${output.name} lacks`);
  const found = new Float32Array(rows).map((_, row) => {
    const target = values.subarray(row * width, (row + 1) * width);
    let best = 0;
    for (let i = 1; i < width; i++) if (target[i] > target[best]) best = i;
    const label = width === 1 ? target[0] : best;
    if (Number.isFinite(weights[label])) return weights[label];
    throw new Error(`classWeight has no number for the class ${label} of ${output.name}`);
  });
  return { values: found, shape: [rows], dtype: 'float32' };
}

/** Every value of a row of `leaf`, times that row's factor. */
function scaled({ values, shape }: Leaf, factors: Leaf): Leaf {
  const width = values.length / shape[0];
  const products = Float32Array.from(values, (x, i) => x * factors.values[Math.floor(i / width)]);
  return { values: products, shape, dtype: 'float32' };
}

/**
 * A checked batch with the weights of its classes. Its parts are listed in the model's order, since
 * the names that tfjs makes up differ between threads.
 */
export function weighByClass(batch: Tree, signature: Signature, classWeights: ClassWeights): Tree {
  const { xs, ys, weights } = partsOf<number>(batch.form, signature);
  if ([...weights, ...classWeights].every((each) => each === null))
    return { form: { xs, ys }, leaves: batch.leaves };
  const leaves = [...batch.leaves];
  const sampleWeight = signature.outputs.map((output, i) => {
    const [target, own, ofClasses] = [leaves[ys[i]], weights[i], classWeights[i]];
    if (own !== null && !ofClasses) return own;
    const [rows] = target.shape;
    const factors: Leaf = ofClasses
      ? weightsByClass(target, ofClasses, output)
      : { values: new Float32Array(rows).fill(1), shape: [rows], dtype: 'float32' };
    return leaves.push(own === null ? factors : scaled(leaves[own], factors)) - 1;
  });
  return { form: { xs, ys, sampleWeight }, leaves };
}
