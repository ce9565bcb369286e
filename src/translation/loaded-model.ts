import { availableParallelism } from 'node:os';
import type { Logger } from 'pino';
import { alignedFloats } from '../backends/native/addon.js';
import { chooseBackend, deviceOptions } from '../backends/options.js';
import { onlyOnce } from '../common/logger.js';
import { range } from '../common/numbers.js';
import { list, path, type Values } from '../config/option.js';
import { defaultsOf, pickOptions } from '../config/resolve.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { fitVocabularies } from '../models/fit-vocabularies.js';
import { Layout } from '../models/layout.js';
import { readModelFile, storedArchitecture } from '../models/model-file.js';
import {
  type Architecture,
  architectureOptions,
  checkArchitecture,
  regularizationOptions,
} from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import { mapOnWorkers, ThreadPool } from '../threadpool/pool.js';
import type * as InferenceWorker from './inference-worker.js';
import type { Ask } from './inference.js';

export const loadingOptions = {
  vocabs: list(path('', 'The vocabularies: source and target', { alias: 'v' })),
  ...deviceOptions,
  ...architectureOptions,
};

type Worker = ThreadPool<typeof InferenceWorker>;

/** A trained model with its vocabularies, on threads that answer queries. */
export class LoadedModel {
  static async open(
    modelPath: string,
    values: Values<typeof loadingOptions>,
    given: Partial<Architecture>,
    logger: Logger,
  ): Promise<LoadedModel> {
    const file = await readModelFile(modelPath);
    const stored = storedArchitecture(file, given);
    if (values.vocabs.length !== 2) {
      throw new Error(`Option "vocabs" needs 2 files, not ${values.vocabs.length}`);
    }
    const trained = stored['dim-vocabs'] && { path: modelPath, sizes: stored['dim-vocabs'] };
    const { vocabularies, sizes } = await fitVocabularies(
      values.vocabs,
      values['dim-vocabs'],
      trained,
    );
    const options = {
      ...defaultsOf(regularizationOptions),
      ...pickOptions(architectureOptions, values),
      ...stored,
      'dim-vocabs': sizes,
    };
    checkArchitecture(options);
    const layout = new Layout(transformerParameters(options));
    const weights = alignedFloats(layout.size, SharedArrayBuffer);
    layout.fromArrays(file.tensors, modelPath, weights);

    const setup = { backend: chooseBackend(values, logger), options, weights };
    const module = new URL('inference-worker.js', import.meta.url);
    const workers = range(values['cpu-threads'] || availableParallelism()).map(
      (i): Worker => new ThreadPool(`Device worker ${i}`, module, 1),
    );
    const model = new LoadedModel(vocabularies, workers, onlyOnce(logger));
    try {
      await Promise.all(workers.map((worker) => worker.run('start', setup)));
    } catch (error) {
      await model.close();
      throw error;
    }
    return model;
  }

  private constructor(
    readonly vocabularies: Vocabulary[],
    private readonly workers: Worker[],
    private readonly notify: (message: string) => void,
  ) {}

  readonly ask: Ask = (queries) =>
    mapOnWorkers(this.workers, queries, async (worker, query) => {
      const { answer, notices } = await worker.run('answer', query);
      notices.forEach(this.notify);
      return answer;
    });

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.destroy()));
  }
}
