// The model object that was given to `fit`: what a run starts from, and what it hands back.
import { isDeepStrictEqual } from 'node:util';
import type { SGDOptimizer, Variable } from '@tensorflow/tfjs-core';
import type { LayersModel, LayerVariable } from '@tensorflow/tfjs-layers';
import { tf } from '../../backends/tf.js';
import { compiledPart } from '../../models/custom/compile-arguments.js';
import { describeVariables } from '../../models/custom/description.js';
import { describeOriginal } from '../../models/custom/layers-copy.js';
import { describeLayers } from '../../models/custom/layers-description.js';
import { namedWeights } from '../../models/custom/layers-model.js';
import { settingsOf } from '../../models/custom/layers-settings.js';
import { describeOptimizer } from '../../models/custom/optimizer-description.js';
import {
  type OptimizerState,
  readOptimizerState,
  writeOptimizerState,
} from '../../models/custom/optimizer-state.js';
import type { Layout } from '../../models/layout.js';
import { fromSavedArrays, toSavedArrays } from '../../optimizers/state-by-weight.js';
import type { TrainedState } from '../../training/checkpoint/write.js';
import type { Fitting } from '../../training/tasks/fitting.js';

export class UserModel {
  readonly parts: Pick<Fitting, 'description' | 'describeOriginal' | 'initialOptimizer'>;
  private readonly variables: Record<string, Variable>;
  /** What the workers have a copy of, by how a message names it. */
  private readonly copied: Record<string, unknown>;
  /** A variable gets new data whenever it is assigned to. */
  private dataIds: object[];

  static async of(model: LayersModel): Promise<UserModel> {
    return new UserModel(model, await readOptimizerState(model));
  }

  private constructor(
    readonly model: LayersModel,
    private readonly start: OptimizerState,
  ) {
    const weights = [...namedWeights(model)];
    this.variables = Object.fromEntries(
      weights.map(([name, each]) => [name, each.read() as Variable]),
    );
    const trained = this.trainedVariables();
    if (trained.size === 0) throw new Error('The model has no trainable weight');
    const isTrained = (variable: Variable): boolean => trained.has(variable);
    this.parts = {
      description: describeVariables(this.variables, isTrained, describeLayers(model)),
      describeOriginal: (hasModule) => describeOriginal(model, hasModule),
      initialOptimizer: (layout) => toSavedArrays(start, layout),
    };
    this.copied = this.whatIsCopied();
    this.dataIds = Object.values(this.variables).map(({ dataId }) => dataId);
  }

  /** Of its tfjs optimizer. */
  get rate(): number {
    const { optimizer } = this.model;
    return (
      describeOptimizer(optimizer).options?.['learn-rate'] ?? Reflect.get(optimizer, 'learningRate')
    );
  }

  set rate(rate: number) {
    const { optimizer } = this.model;
    if ('setLearningRate' in optimizer) (optimizer as SGDOptimizer).setLearningRate(rate);
    else Reflect.set(optimizer, 'learningRate', rate);
  }

  takeWeights({ smoothed }: TrainedState, layout: Layout): void {
    for (const { name, shape, begin, end } of layout.slots)
      tf.tidy(() => this.variables[name].assign(tf.tensor(smoothed.slice(begin, end), shape)));
    this.dataIds = Object.values(this.variables).map(({ dataId }) => dataId);
  }

  takeOptimizerState({ optimizer }: TrainedState, layout: Layout, updates: number): void {
    writeOptimizerState(
      this.model,
      fromSavedArrays(optimizer, layout, this.start.iterations + updates),
    );
  }

  /** The workers would go on without a change that a callback has made. */
  requireUnchanged(): void {
    const now = this.whatIsCopied();
    const isAssigned = Object.values(this.variables).some(
      ({ dataId }, i) => dataId !== this.dataIds[i],
    );
    const changed = isAssigned
      ? 'weights'
      : Object.keys(now).find((key) => !isDeepStrictEqual(now[key], this.copied[key]));
    if (!changed) return;
    throw new Error(
      `A callback has changed the model's ${changed}, but during fit only the learning rate can change. ` +
        'Have it set model.stopTraining too, and call fit again with initialEpoch',
    );
  }

  /** As in `model.fit`: those that were trainable at `compile()`, and still are. */
  private trainedVariables(): Set<Variable> {
    const collected = Reflect.get(
      compiledPart(this.model),
      'collectedTrainableWeights',
    ) as LayerVariable[];
    return new Set(
      collected.map((weight) => weight.read() as Variable).filter(({ trainable }) => trainable),
    );
  }

  private whatIsCopied(): Record<string, unknown> {
    const { name, options } = describeOptimizer(this.model.optimizer);
    return {
      optimizer: { name, ...options, 'learn-rate': undefined },
      'trainable weights': [...this.trainedVariables()].map((variable) => variable.name),
      'layers or its loss': settingsOf(this.model),
    };
  }
}
