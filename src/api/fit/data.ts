// What `fit` and `fitDataset` are given to train and validate on, as sources of batches.
import { inContext } from '../../common/errors.js';
import {
  type ClassWeights,
  classWeightsOf,
  weighByClass,
} from '../../models/custom/class-weights.js';
import { ExampleData } from '../../models/custom/example-data.js';
import { checkBatch, type Signature } from '../../models/custom/layers-batch.js';
import { itemsOf, TensorData, type TrainingData } from '../../models/custom/tensor-data.js';
import { rowRange, rowsOf, type Tree, treeOf } from '../../models/custom/tensor-trees.js';
import type { Tensors } from '../../models/custom/variables-model.js';
import type { Fitting } from '../../training/tasks/fitting.js';
import type { DatasetArguments, FitArguments, ModelInput, ValidationTensors } from './arguments.js';

const DEFAULT_BATCH_SIZE = 32;

export interface FitData extends Pick<Fitting, 'data' | 'validationData' | 'batchSize'> {
  /** The batches of a dataset's epoch, if that is known. */
  steps?: number;
}

function prepare(batch: Tree, signature: Signature, classWeights?: ClassWeights): Tree {
  rowsOf(checkBatch(batch, signature));
  return weighByClass(batch, signature, classWeights ?? classWeightsOf(undefined, signature));
}

function examplesOf([xs, ys, sampleWeight]: ValidationTensors): Tree {
  return treeOf({ xs, ys, ...(sampleWeight && { sampleWeight }) }, false);
}

function validationExamples(given: unknown, batchSize: number, signature: Signature): ExampleData {
  try {
    if (!Array.isArray(given) || ![2, 3].includes(given.length))
      throw new Error('It must be [xs, ys] or [xs, ys, sampleWeight]');
    const examples = prepare(examplesOf(given as ValidationTensors), signature);
    return new ExampleData(examples, batchSize, false);
  } catch (error) {
    throw inContext('validationData', error);
  }
}

export function fromTensors(
  xs: ModelInput,
  ys: ModelInput,
  args: FitArguments,
  signature: Signature,
): FitData {
  const { batchSize = DEFAULT_BATCH_SIZE, shuffle = true, validationSplit = 0 } = args;
  const all = checkBatch(examplesOf([xs, ys, args.sampleWeight]), signature);
  const count = rowsOf(all);
  const given =
    (args.validationData as unknown[] | undefined)?.length === 0 ? undefined : args.validationData;
  // As in tfjs, the last examples are held out, and are taken before any shuffling.
  const trained = given ? count : Math.floor(count * (1 - validationSplit));
  if (trained === 0)
    throw new Error(`validationSplit leaves none of the ${count} examples to train on`);

  const classWeights = classWeightsOf(args.classWeight, signature);
  const examples = prepare(rowRange(all, 0, trained), signature, classWeights);
  const heldOut = trained < count && prepare(rowRange(all, trained, count), signature);
  return {
    data: new ExampleData(examples, batchSize, shuffle),
    validationData: heldOut
      ? new ExampleData(heldOut, batchSize, false)
      : given && validationExamples(given, batchSize, signature),
    batchSize: Math.min(batchSize, trained),
  };
}

async function itemsIn(data: TrainingData, epoch: number): Promise<AsyncGenerator<Tensors>> {
  return itemsOf(typeof data === 'function' ? await data(epoch) : data);
}

/** Epochs of `steps` batches, each going on where the last has ended. */
function inSteps(data: TrainingData, steps: number, initialEpoch: number): TrainingData {
  let items: AsyncGenerator<Tensors> | undefined;
  let taken = 0;
  return async function* (epoch) {
    items ??= await itemsIn(data, 1);
    // A resumed run passes over the batches of its earlier epochs.
    const first = (epoch - 1 - initialEpoch) * steps;
    while (taken < first + steps) {
      const item = await items.next();
      if (item.done) {
        throw new Error(
          `The dataset has ended after ${taken} batches, but batchesPerEpoch asks for ${steps} more ` +
            'in every epoch. Add repeat() to the dataset, or leave batchesPerEpoch out',
        );
      }
      if (taken++ >= first) yield item.value;
    }
  };
}

function firstBatches(data: TrainingData, count: number): TrainingData {
  return async function* (epoch) {
    let taken = 0;
    for await (const item of await itemsIn(data, epoch)) {
      yield item;
      if (++taken === count) return;
    }
  };
}

function validationOf(args: DatasetArguments, signature: Signature): FitData['validationData'] {
  const {
    validationData: given,
    validationBatches,
    validationBatchSize = DEFAULT_BATCH_SIZE,
  } = args;
  if (!given) return undefined;
  const isTensors = Array.isArray(given) && !('xs' in Object(given[0]));
  if (isTensors) return validationExamples(given, validationBatchSize, signature);
  const all = given as TrainingData;
  const batches = validationBatches ? firstBatches(all, validationBatches) : all;
  return new TensorData(batches, (batch) => prepare(batch, signature), 'validationData');
}

export function fromDataset(
  dataset: TrainingData,
  args: DatasetArguments,
  signature: Signature,
): FitData {
  const { batchesPerEpoch, epochs = 1, initialEpoch = 0 } = args;
  const classWeights = classWeightsOf(args.classWeight, signature);
  const epochsOf = batchesPerEpoch ? inSteps(dataset, batchesPerEpoch, initialEpoch) : dataset;
  const data = new TensorData(
    epochsOf,
    (batch) => prepare(batch, signature, classWeights),
    'dataset',
  );
  if (data.isStream && epochs - initialEpoch > 1)
    throw new Error('A generator object gives only one epoch. Give the function that makes it');
  const { size } = dataset as { size?: number };
  return {
    data,
    validationData: validationOf(args, signature),
    steps: batchesPerEpoch ?? (Number.isFinite(size) ? size : undefined),
  };
}
