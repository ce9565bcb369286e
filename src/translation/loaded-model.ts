import type { Logger } from 'pino';
import { chooseHardware, type Hardware } from '../backends/choose.js';
import { chooseProductUnit, type ProductUnit } from '../backends/native/prepared/units.js';
import { withMemoryAdvice } from '../backends/out-of-memory.js';
import { sum } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import { pickOptions } from '../config/resolve.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { hasPrenormHistory } from '../models/transformer/architecture.js';
import type { Architecture } from '../models/transformer/options.js';
import { bytesOf, prepareWeights } from '../models/transformer/prepared/weights.js';
import { AnsweringPool } from '../replicas/answering-pool.js';
import { placeThreads, usableCores } from '../system/cores.js';
import { memoryLimit } from '../system/memory.js';
import { devicesThatFit } from './host-memory.js';
import type { Ask } from './inference.js';
import { type loadingOptions, type prenormOptions, searchOptions } from './options.js';
import { withSettledSeed } from './sampling.js';
import { shortlisting, type ShortlistingOptions } from './shortlisting.js';
import { type ReadModel, readTrainedModel } from './trained-model.js';

type LoadingOptions = Values<typeof loadingOptions> &
  Architecture &
  Partial<Values<typeof prenormOptions>> &
  ShortlistingOptions;

const ENSEMBLE_MODULE = new URL('ensemble.js', import.meta.url).href;

async function loadModel(
  path: string,
  values: LoadingOptions,
  given: Partial<Architecture>,
  unit: ProductUnit | undefined,
  logger: Logger,
): Promise<ReadModel> {
  const model = await readTrainedModel(path, values, given, logger);
  const { options, isFromMarian } = model;
  const mode = values['prenorm-search'];
  const canDiffer = hasPrenormHistory(options);
  const searchesRawHistory = canDiffer && (mode === 'marian' || (mode === 'auto' && isFromMarian));
  if (searchesRawHistory && mode === 'auto')
    logger.info(`Searching ${path} as Marian does. --prenorm-search exact matches its training`);
  const weights = unit ? prepareWeights(options, model.weights, unit) : model.weights;
  return { ...model, weights, options: { ...options, searchesRawHistory } };
}

function withAdvice<T>(work: () => Promise<T>): Promise<T> {
  return withMemoryAdvice('running the model', 'Lower mini-batch', work);
}

/** A model or an ensemble, ready for queries. */
export interface ModelInUse {
  architecture: Architecture;
  vocabularies: Vocabulary[];
  ask: Ask;
}

export interface LoadedModel<Options> extends ModelInUse {
  /** The command's options, with any drawn seed, and the vocabularies and search that came with the model where none were given. */
  options: Options;
  /** For work that chooses each worker's queries itself. `AnsweringPool` gives the rules. */
  withWorkers(work: (workers: Ask[]) => Promise<void>): Promise<void>;
}

/** Devices that run trained models. They start at once, to be ready when the files are read. */
export class InferencePool<Options extends LoadingOptions> {
  private readonly hardware: Hardware;
  /** What multiplies, on the backend that prepares its weights. */
  private readonly unit?: ProductUnit;
  private readonly pool: AnsweringPool;

  constructor(
    private readonly values: Options,
    private readonly logger: Logger,
  ) {
    this.hardware = chooseHardware(values, 'inference', logger);
    this.unit = chooseProductUnit(values['gemm-type'], this.hardware.backend, logger);
    const devices = this.hardware.gpus.length || values['cpu-threads'] || usableCores();
    this.pool = new AnsweringPool(devices, 0, logger);
  }

  /** Several models are an ensemble. */
  async load(paths: string[], given: Partial<Architecture>): Promise<LoadedModel<Options>> {
    const { values, logger, hardware, pool } = this;
    const wanted = { devices: pool.devices.length, cpuThreads: values['cpu-threads'] };
    await pool.keep(devicesThatFit(paths, hardware, wanted));
    const loaded: ReadModel[] = [];
    for (const each of paths) loaded.push(await loadModel(each, values, given, this.unit, logger));
    const bytes = sum(loaded.map(({ weights }) => bytesOf(weights)));
    await pool.keep(devicesThatFit(paths, hardware, wanted, memoryLimit(), bytes));
    const cores = placeThreads(values['cpu-affinity'], pool.devices.length, 0).devices;
    const [{ options: architecture, vocabularies, stored, search }] = loaded;
    for (const name of ['type', 'right-left', 'dim-vocabs'] as const) {
      const odd = loaded.findIndex(
        ({ options }) => String(options[name]) !== String(architecture[name]),
      );
      if (odd >= 0)
        throw new Error(
          `${paths[0]} and ${paths[odd]} differ in "${name}", so they are no ensemble`,
        );
    }
    const prints = (model: ReadModel): string =>
      String(model.vocabularies.map((vocabulary) => vocabulary.fingerprint()));
    const other = loaded.slice(1).findIndex((model) => prints(model) !== prints(loaded[0]));
    if (other >= 0)
      throw new Error(
        `${paths[0]} and ${paths[other + 1]} have different vocabularies, so they are no ensemble`,
      );

    const shortlist = await shortlisting(values, { path: paths[0], vocabularies }, logger);
    const members = loaded.map(({ options, weights }) => ({ options, weights }));
    const model = { module: ENSEMBLE_MODULE, options: members, parameters: [] };
    await pool.load((worker, i) =>
      worker.load({ ...hardware, gpu: hardware.gpus[i], model, cores: cores[i] }),
    );
    const vocabs = stored.map(({ path }) => path);
    // Score has options of the same names, for other things.
    const own = 'beam-size' in values ? pickOptions(searchOptions, { ...search, ...given }) : {};
    return {
      architecture,
      vocabularies,
      options: withSettledSeed({ ...values, ...own, ...shortlist.options, vocabs }, logger),
      ask: shortlist.restrict((queries) => withAdvice(() => pool.ask(queries))),
      withWorkers: (work) =>
        withAdvice(() => pool.withWorkers((asks: Ask[]) => work(asks.map(shortlist.restrict)))),
    };
  }

  /** The number of workers, which `load` may lower. */
  get size(): number {
    return this.pool.devices.length;
  }

  close(): Promise<void> {
    return this.pool.close();
  }
}
