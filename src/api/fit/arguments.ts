// The arguments that `fit` and `fitDataset` share with tfjs's methods.
import type { Tensor } from '@tensorflow/tfjs-core';
import type { ModelFitArgs } from '@tensorflow/tfjs-layers';
import type { Logger } from 'pino';
import type { TrainingData } from '../../models/custom/tensor-data.js';

/** One tensor, or one for each of a model's inputs or outputs: in their order, or by name. */
export type ModelInput = Tensor | Tensor[] | Record<string, Tensor>;

export type ValidationTensors = [xs: ModelInput, ys: ModelInput, sampleWeight?: ModelInput];

type Shared = Pick<
  ModelFitArgs,
  'epochs' | 'initialEpoch' | 'callbacks' | 'classWeight' | 'verbose' | 'yieldEvery'
>;

export interface FitArguments
  extends Shared, Pick<ModelFitArgs, 'batchSize' | 'shuffle' | 'validationSplit'> {
  validationData?: ValidationTensors;
  sampleWeight?: ModelInput;
}

export interface DatasetArguments extends Shared {
  batchesPerEpoch?: number;
  validationData?: ValidationTensors | TrainingData;
  /** Of validation data that is tensors. */
  validationBatchSize?: number;
  /** Of validation data that is a dataset. */
  validationBatches?: number;
}

type Rule = [isValid: (value: number) => boolean, expected: string];

const whole = (least: number): Rule => [
  (value) => Number.isInteger(value) && value >= least,
  `a whole number of at least ${least}`,
];
const ANY: Rule = [() => true, ''];

const SHARED = {
  epochs: [(value) => value === Infinity || whole(0)[0](value), whole(0)[1]],
  initialEpoch: whole(0),
  callbacks: ANY,
  classWeight: ANY,
  verbose: ANY,
  yieldEvery: ANY,
  validationData: ANY,
} satisfies Record<string, Rule>;

const RULES: Record<'fit' | 'fitDataset', Record<string, Rule>> = {
  fit: {
    ...SHARED,
    batchSize: whole(1),
    shuffle: [(value) => typeof value === 'boolean', 'true or false'],
    validationSplit: [(value) => value >= 0 && value < 1, 'at least 0 and less than 1'],
    sampleWeight: ANY,
  },
  fitDataset: {
    ...SHARED,
    batchesPerEpoch: whole(1),
    validationBatchSize: whole(1),
    validationBatches: whole(1),
  },
};

/** tfjs refuses these too. It passes over any other argument that it does not know. */
const REFUSED: Record<string, string> = {
  stepsPerEpoch: 'use fitDataset with batchesPerEpoch',
  validationSteps: 'use fitDataset with validationBatches',
  validationSplit: 'give validationData',
};

/** The arguments that are given. As in tfjs, null stands for the default. */
export function checkArguments<T extends FitArguments | DatasetArguments>(
  method: keyof typeof RULES,
  args: T,
  logger: Logger,
): T {
  const given = Object.entries(args).filter(([, value]) => value !== undefined && value !== null);
  for (const [name, value] of given) {
    if (Object.hasOwn(RULES[method], name)) {
      const [isValid, expected] = RULES[method][name];
      if (!isValid(value)) throw new Error(`"${name}" must be ${expected}, not ${String(value)}`);
    } else if (Object.hasOwn(REFUSED, name)) {
      throw new Error(`${method} has no argument "${name}": ${REFUSED[name]}`);
    } else {
      logger.warn(
        `${method} has no argument "${name}". graphgroup's options go in one more argument`,
      );
    }
  }
  return Object.fromEntries(given) as T;
}
