// Calls tfjs's callbacks as a run goes on, with the model's weights and the logs that `model.fit` would give them.
import type { Logs } from '@tensorflow/tfjs-layers';
import { sum } from '../../common/numbers.js';
import type { Batch } from '../../data/batch.js';
import type { TrainedState } from '../../training/checkpoint/write.js';
import type { UpdateEvent } from '../../training/events.js';
import type { RunControls, Supervisor } from '../../training/tasks/supervisor.js';
import { safeName } from '../../validation/model-validators.js';
import type { Trainer } from '../trainer.js';
import type { FitCallbacks } from './callbacks.js';
import type { UserModel } from './user-model.js';

export class FitSupervisor implements Supervisor {
  private run!: RunControls;
  /** From 0, as tfjs counts. */
  private epoch = 0;
  private batch = 0;
  /** Of this epoch. */
  private updates: UpdateEvent[] = [];
  private scores: Logs = {};
  /** The updates that the user's model has: in its weights, and in its optimizer. */
  private handedBack = { weights: 0, optimizer: 0 };
  /** The rate of the model's optimizer, when it was last looked at. */
  private rate: number;
  private mayHaveChanged = false;

  constructor(
    private readonly user: UserModel,
    private readonly callbacks: FitCallbacks,
    private readonly signal?: AbortSignal,
  ) {
    this.rate = user.rate;
  }

  get hasStopped(): boolean {
    return this.user.model.stopTraining;
  }

  listenTo(trainer: Trainer): void {
    const { metrics } = this.callbacks;
    const record = (metric: string, value: number): void => {
      const name = metrics.find((each) => safeName(each) === metric)?.name ?? metric;
      this.scores[`val_${name}`] = value;
    };
    trainer.on('update', (update) => this.updates.push(update));
    trainer.on('validation', ({ metric, value }) => record(metric, value));
    trainer.on('validationFailure', ({ metric }) => record(metric, Number.NaN));
  }

  async start(run: RunControls): Promise<void> {
    this.run = run;
    if (!run.hasOtherWeights) return;
    this.handedBack = { weights: -1, optimizer: -1 };
    this.receive(await run.settle());
    if (run.progress.batches > 0) this.user.rate = this.rate = run.rate;
  }

  async beginEpoch(): Promise<void> {
    const { progress } = this.run;
    this.epoch = progress.epochs - 1;
    this.batch = progress['batches-epoch'];
    [this.updates, this.scores] = [[], {}];
    await this.callbacks.list.onEpochBegin(this.epoch);
    this.mayHaveChanged = this.callbacks.areGiven;
  }

  async beginBatch({ size }: Batch): Promise<void> {
    const { batch, callbacks, user } = this;
    if (callbacks.watchBatches) await callbacks.list.onBatchBegin(batch, { batch, size });
    if (!callbacks.watchBatches && !this.mayHaveChanged) return;
    this.mayHaveChanged = false;
    user.requireUnchanged();
    if (!Object.is(user.rate, this.rate)) this.run.rate = this.rate = user.rate;
  }

  /** Such a callback may use the model, stop the run or set the rate, so no later batch may be under way. */
  async endBatch(): Promise<void> {
    if (!this.callbacks.watchBatches) return;
    this.receive(await this.run.settle(), false);
    const [batch, update] = [this.batch++, this.updates.at(-1)!];
    await this.callbacks.list.onBatchEnd(batch, {
      batch,
      size: update.labels,
      ...this.meansOf([update]),
    });
  }

  async endEpoch(): Promise<void> {
    if (this.signal?.aborted) return;
    const state = await this.run.settle();
    if (this.updates.length === 0) return;
    if (this.callbacks.areGiven) this.receive(state);
    await this.run.validate();
    if (this.signal?.aborted) return;
    await this.callbacks.list.onEpochEnd(this.epoch, {
      ...this.meansOf(this.updates),
      ...this.scores,
    });
  }

  /** Nothing is written twice, so weights that a callback has set at the end stay. */
  receive(state: TrainedState, withOptimizer = true): void {
    const { layout, progress } = this.run;
    const { handedBack, user } = this;
    if (handedBack.weights !== progress.batches) user.takeWeights(state, layout);
    handedBack.weights = progress.batches;
    if (!withOptimizer || handedBack.optimizer === progress.batches) return;
    user.takeOptimizerState(state, layout, progress.batches);
    handedBack.optimizer = progress.batches;
  }

  /** Over the examples. */
  private meansOf(updates: UpdateEvent[]): Logs {
    const examples = sum(updates.map(({ labels }) => labels));
    const totalOf = (i: number): number =>
      sum(updates.map(({ cost, metrics, labels }) => (i === 0 ? cost : metrics![i - 1]) * labels));
    return Object.fromEntries(
      this.callbacks.metrics.map(({ name }, i) => [name, totalOf(i) / examples]),
    );
  }
}
