// tfjs's callbacks, as `model.fit` sets them up. tfjs does not export that part.
import type {
  CallbackList,
  CustomCallbackArgs,
  History,
  LayersModel,
  Logs,
} from '@tensorflow/tfjs-layers';
import { tfLayers } from '../../backends/tf.js';
import { significant } from '../../common/numbers.js';
import { compiledPart } from '../../models/custom/compile-arguments.js';
import type { ModelMetric } from '../../models/custom/compiled-metrics.js';
import type { DatasetArguments, FitArguments } from './arguments.js';
import type { FitData } from './data.js';

type Callback = CallbackList['callbacks'][number];

function watchesBatches(callback: Callback): boolean {
  const { CustomCallback, History: Plain } = tfLayers();
  const fields = ['batchBegin', 'batchEnd', 'yield'];
  const usual = callback instanceof CustomCallback ? CustomCallback.prototype : Plain.prototype;
  return (
    callback.onBatchBegin !== usual.onBatchBegin ||
    callback.onBatchEnd !== usual.onBatchEnd ||
    fields.some((field) => Reflect.get(callback, field))
  );
}

function epochPrinter(epochs: number): CustomCallbackArgs {
  return {
    onEpochEnd(epoch: number, logs: Logs = {}): void {
      const values = Object.entries(logs).map(([name, value]) => `${name}=${significant(value)}`);
      console.log(`Epoch ${epoch + 1} / ${epochs}: ${values.join(' ')}`);
    },
  };
}

export class FitCallbacks {
  readonly list: CallbackList;
  /** Whether the user has given any. */
  readonly areGiven: boolean;
  /** Whether one of them is to be called between two batches. */
  readonly watchBatches: boolean;
  private readonly history: History;

  constructor(
    private readonly model: LayersModel,
    args: FitArguments | DatasetArguments,
    { data, validationData, batchSize, steps }: FitData,
    readonly metrics: ModelMetric[],
  ) {
    const tfl = tfLayers();
    const { epochs = 1, initialEpoch = 0, verbose = 0, yieldEvery } = args;
    const given = [args.callbacks ?? []]
      .flat()
      .map((each) => ('setParams' in each ? each : new tfl.CustomCallback(each, yieldEvery)));
    this.areGiven = given.length > 0;
    this.watchBatches = given.some(watchesBatches);
    this.history = new tfl.History();
    const printers = verbose > 0 ? [new tfl.CustomCallback(epochPrinter(epochs), 'never')] : [];
    this.list = new tfl.CallbackList([...printers, ...given, this.history]);

    const names = metrics.map(({ name }) => name);
    const doValidation = validationData !== undefined;
    const params = {
      epochs,
      initialEpoch,
      samples: data.size ?? null,
      steps: steps ?? null,
      batchSize: batchSize ?? null,
      verbose,
      doValidation,
      metrics: doValidation ? [...names, ...names.map((name) => `val_${name}`)] : names,
    };
    // tfjs gives null for what it does not know, although its type has no place for that.
    this.list.setParams(params as Callback['params']);
    this.list.setModel(model);
  }

  async beginTraining(): Promise<void> {
    this.model.history = compiledPart(this.model).history = this.history;
    await this.list.onTrainBegin();
    this.model.stopTraining = false;
  }

  async endTraining(): Promise<History> {
    await this.list.onTrainEnd();
    await this.history.syncData();
    return this.history;
  }
}
