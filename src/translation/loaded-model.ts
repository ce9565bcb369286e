import type { Logger } from 'pino';
import { alignedFloats } from '../backends/native/addon.js';
import { chooseBackend, deviceOptions } from '../backends/options.js';
import { onlyOnce } from '../common/logger.js';
import { range } from '../common/numbers.js';
import { choice, flag, list, path, type Values } from '../config/option.js';
import { defaultsOf, pickOptions } from '../config/resolve.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { fitVocabularies } from '../models/fit-vocabularies.js';
import { Layout } from '../models/layout.js';
import { readModelFile, storedArchitecture } from '../models/model-file.js';
import {
  type Architecture,
  architectureOptions,
  checkArchitecture,
  isRecurrent,
  regularizationOptions,
} from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import { placeThreads, usableCores } from '../threadpool/cores.js';
import { mapOnWorkers, ThreadPool } from '../threadpool/pool.js';
import type * as InferenceWorker from './inference-worker.js';
import type { Ask } from './inference.js';

export const loadingOptions = {
  vocabs: list(path('', 'The vocabularies: source and target', { alias: 'v' })),
  'ignore-model-config': flag(false, 'Take the architecture from the options, not from the model'),
  ...deviceOptions,
};

export const prenormOptions = {
  'prenorm-search': choice(
    ['auto', 'exact', 'marian'],
    'auto',
    "Search a pre-norm model as it was trained, or as Marian does. auto is marian for Marian's files",
    { own: true },
  ),
};

type Options = Values<typeof loadingOptions> &
  Architecture &
  Partial<Values<typeof prenormOptions>>;
type Worker = ThreadPool<typeof InferenceWorker>;

async function loadModel(
  modelPath: string,
  values: Options,
  given: Partial<Architecture>,
  logger: Logger,
): Promise<InferenceWorker.SharedModel & { vocabularies: Vocabulary[] }> {
  const file = await readModelFile(modelPath);
  const stored = values['ignore-model-config'] ? {} : storedArchitecture(file, given);
  const architecture = { ...pickOptions(architectureOptions, values), ...stored };
  checkArchitecture(architecture);
  const trained = stored['dim-vocabs'] && { file, rows: stored['dim-vocabs'] };
  const { vocabularies, rows } = await fitVocabularies(
    { ...values, ...stored },
    values['dim-vocabs'],
    trained,
  );

  const mode = values['prenorm-search'];
  const canDiffer =
    /[nr]/.test(architecture['transformer-preprocess']) && !isRecurrent(architecture);
  const searchesRawHistory =
    canDiffer && (mode === 'marian' || (mode === 'auto' && file.isFromMarian));
  if (searchesRawHistory && mode === 'auto') {
    logger.info(
      `Searching ${modelPath} as Marian does. --prenorm-search exact matches its training`,
    );
  }
  const options = {
    ...defaultsOf(regularizationOptions),
    ...architecture,
    'dim-vocabs': rows,
    searchesRawHistory,
  };
  const layout = new Layout(transformerParameters(options));
  const weights = layout.fromArrays(
    file.tensors,
    modelPath,
    alignedFloats(layout.size, SharedArrayBuffer),
  );
  return { options, weights, vocabularies };
}

/** Trained models with their vocabularies, to be run on threads that answer queries. */
export class LoadedModel {
  private workers: Worker[] = [];

  /** Several models are an ensemble. */
  static async read(
    paths: string[],
    values: Options,
    given: Partial<Architecture>,
    logger: Logger,
  ): Promise<LoadedModel> {
    const models: Awaited<ReturnType<typeof loadModel>>[] = [];
    for (const each of paths) models.push(await loadModel(each, values, given, logger));
    for (const name of ['type', 'right-left', 'dim-vocabs'] as const) {
      const odd = models.findIndex(
        ({ options }) => String(options[name]) !== String(models[0].options[name]),
      );
      if (odd >= 0)
        throw new Error(
          `${paths[0]} and ${paths[odd]} differ in "${name}", so they are no ensemble`,
        );
    }
    const shared = models.map(({ options, weights }) => ({ options, weights }));
    return new LoadedModel(shared, models[0].vocabularies, values, logger);
  }

  private constructor(
    private readonly models: InferenceWorker.SharedModel[],
    readonly vocabularies: Vocabulary[],
    private readonly values: Options,
    private readonly logger: Logger,
  ) {}

  get architecture(): Architecture {
    return this.models[0].options;
  }

  /** Starts the threads. The caller must `close`, also if this fails. */
  async start(): Promise<Ask> {
    const { values, logger, models } = this;
    const setup = { backend: chooseBackend(values, logger), models };
    const module = new URL('inference-worker.js', import.meta.url);
    const threads = values['cpu-threads'] || usableCores();
    const cores = placeThreads(values['cpu-affinity'], threads, 0).devices;
    this.workers = range(threads).map((i) => new ThreadPool(`Device worker ${i}`, module, 1));
    await Promise.all(
      this.workers.map((worker, i) => worker.run('start', { ...setup, cores: cores[i] })),
    );
    const notify = onlyOnce(logger);
    return (queries) =>
      mapOnWorkers(this.workers, queries, async (worker, query) => {
        const { answer, notices } = await worker.run('answer', query);
        notices.forEach(notify);
        return answer;
      });
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.destroy()));
  }
}
