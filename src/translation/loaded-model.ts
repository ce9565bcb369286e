import type { Logger } from 'pino';
import { chooseHardware, type Hardware } from '../backends/choose.js';
import { alignedFloats } from '../backends/native/addon.js';
import { withMemoryAdvice } from '../backends/out-of-memory.js';
import { tensorflowEnvironment } from '../backends/tensorflow/installation.js';
import { onlyOnce } from '../common/logger.js';
import { range } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import { defaultsOf, pickOptions } from '../config/resolve.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { fitVocabularies, trainedVocabularies } from '../models/fit-vocabularies.js';
import { Layout } from '../models/layout.js';
import { readModelFile, storedArchitecture } from '../models/model-file.js';
import { checkArchitecture, isRecurrent, sideCount } from '../models/transformer/architecture.js';
import {
  type Architecture,
  architectureOptions,
  regularizationOptions,
} from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import { placeThreads, usableCores } from '../system/cores.js';
import { mapOnWorkers, spawnDevices, type Worker } from '../threadpool/pool.js';
import { WorkerProcess } from '../threadpool/worker-process.js';
import { devicesThatFit } from './host-memory.js';
import type * as InferenceWorker from './inference-worker.js';
import type { Ask } from './inference.js';
import type { loadingOptions, prenormOptions } from './options.js';

type Options = Values<typeof loadingOptions> &
  Architecture &
  Partial<Values<typeof prenormOptions>>;

const WORKER_MODULE = new URL('inference-worker.js', import.meta.url);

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
  const { vocabularies, rows, warnings } = await fitVocabularies(
    { ...values, ...stored },
    values['dim-vocabs'],
    trainedVocabularies(file, stored, sideCount(architecture)),
  );
  for (const warning of warnings) logger.warn(warning);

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

/** A model or an ensemble, ready for queries. */
export interface LoadedModel {
  architecture: Architecture;
  vocabularies: Vocabulary[];
  ask: Ask;
}

/** Threads or processes that run trained models. They start at once, to be ready when the files are read. */
export class InferencePool {
  private readonly hardware: Hardware;
  private readonly workers: Worker<typeof InferenceWorker>[];

  constructor(
    private readonly values: Options,
    private readonly logger: Logger,
  ) {
    const { backend, gpus } = (this.hardware = chooseHardware(values, logger));
    const devices = gpus.length || values['cpu-threads'] || usableCores();
    this.workers =
      backend === 'tensorflow'
        ? range(devices).map(
            (i) =>
              new WorkerProcess(
                `Device worker ${i}`,
                WORKER_MODULE,
                tensorflowEnvironment(gpus[i]),
              ),
          )
        : spawnDevices(WORKER_MODULE, devices);
  }

  /** Several models are an ensemble. */
  async load(paths: string[], given: Partial<Architecture>): Promise<LoadedModel> {
    const { values, logger, workers } = this;
    const { backend, precision, gpus } = this.hardware;
    const wanted = { devices: workers.length, cpuThreads: values['cpu-threads'] };
    const devices = devicesThatFit(paths, this.hardware, wanted);
    await Promise.all(workers.splice(devices).map((worker) => worker.destroy()));
    const cores = placeThreads(values['cpu-affinity'], workers.length, 0).devices;
    const loaded: Awaited<ReturnType<typeof loadModel>>[] = [];
    for (const each of paths) loaded.push(await loadModel(each, values, given, logger));
    const [{ options: architecture, vocabularies }] = loaded;
    for (const name of ['type', 'right-left', 'dim-vocabs'] as const) {
      const odd = loaded.findIndex(
        ({ options }) => String(options[name]) !== String(architecture[name]),
      );
      if (odd >= 0)
        throw new Error(
          `${paths[0]} and ${paths[odd]} differ in "${name}", so they are no ensemble`,
        );
    }

    const models = loaded.map(({ options, weights }) => ({ options, weights }));
    await Promise.all(
      workers.map((worker, i) =>
        worker.run('start', { backend, precision, gpu: gpus[i], models, cores: cores[i] }),
      ),
    );
    const notify = onlyOnce(logger);
    const ask: Ask = (queries) =>
      withMemoryAdvice('running the model', 'Lower mini-batch', () =>
        mapOnWorkers(workers, queries, async (worker, query) => {
          const { answer, notices } = await worker.run('answer', query);
          notices.forEach(notify);
          return answer;
        }),
      );
    return { architecture, vocabularies, ask };
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.destroy()));
  }
}
