import type { Logger } from 'pino';
import { chooseHardware, type Hardware } from '../backends/choose.js';
import { alignedFloats } from '../backends/native/addon.js';
import { withMemoryAdvice } from '../backends/out-of-memory.js';
import type { Values } from '../config/option.js';
import { defaultsOf, pickOptions } from '../config/resolve.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { fitVocabularies, trainedVocabularies } from '../models/fit-vocabularies.js';
import { Layout } from '../models/layout.js';
import { openModel } from '../models/formats/open.js';
import { storedArchitecture } from '../models/model-file.js';
import { checkArchitecture, isRecurrent, sideCount } from '../models/transformer/architecture.js';
import {
  type Architecture,
  architectureOptions,
  regularizationOptions,
} from '../models/transformer/options.js';
import { transformerParameters } from '../models/transformer/parameters.js';
import { AnsweringPool } from '../replicas/answering-pool.js';
import { placeThreads, usableCores } from '../system/cores.js';
import type { TrainedModel } from './ensemble.js';
import { devicesThatFit } from './host-memory.js';
import type { Ask } from './inference.js';
import type { loadingOptions, prenormOptions } from './options.js';

type Options = Values<typeof loadingOptions> &
  Architecture &
  Partial<Values<typeof prenormOptions>>;

const ENSEMBLE_MODULE = new URL('ensemble.js', import.meta.url).href;

async function loadModel(
  modelPath: string,
  values: Options,
  given: Partial<Architecture>,
  logger: Logger,
): Promise<TrainedModel & { vocabularies: Vocabulary[] }> {
  const file = await openModel(modelPath);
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

/** Devices that run trained models. They start at once, to be ready when the files are read. */
export class InferencePool {
  private readonly hardware: Hardware;
  private readonly pool: AnsweringPool;

  constructor(
    private readonly values: Options,
    private readonly logger: Logger,
  ) {
    this.hardware = chooseHardware(values, logger);
    const devices = this.hardware.gpus.length || values['cpu-threads'] || usableCores();
    this.pool = new AnsweringPool(devices, 0, logger);
  }

  /** Several models are an ensemble. */
  async load(paths: string[], given: Partial<Architecture>): Promise<LoadedModel> {
    const { values, logger, hardware, pool } = this;
    const wanted = { devices: pool.devices.length, cpuThreads: values['cpu-threads'] };
    await pool.keep(devicesThatFit(paths, hardware, wanted));
    const cores = placeThreads(values['cpu-affinity'], pool.devices.length, 0).devices;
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

    const members = loaded.map(({ options, weights }) => ({ options, weights }));
    const model = { module: ENSEMBLE_MODULE, options: members, parameters: [] };
    await pool.load((worker, i) =>
      worker.load({ ...hardware, gpu: hardware.gpus[i], model, cores: cores[i] }),
    );
    const ask: Ask = (queries) =>
      withMemoryAdvice('running the model', 'Lower mini-batch', () => pool.ask(queries));
    return { architecture, vocabularies, ask };
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
