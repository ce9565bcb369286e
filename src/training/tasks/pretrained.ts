// What a new run takes from `pretrained-model`: its architecture, its vocabularies and its tensors.
import type { Logger } from 'pino';
import { inContext, messageOf } from '../../common/errors.js';
import { type TrainedVocabulary, trainedVocabularies } from '../../models/fit-vocabularies.js';
import type { Layout } from '../../models/layout.js';
import { declaredArchitecture, type ModelFile } from '../../models/model-file.js';
import { embeddingName, OUTPUT_BIAS, outputName } from '../../models/transformer/names.js';
import { sideCount } from '../../models/transformer/architecture.js';
import type { Architecture } from '../../models/transformer/options.js';
import type { TrainingOptions } from '../options/all.js';

/** Changing one of these adds or removes tensors, and the others compute what they did. */
const HARMLESS = new Set(['type', 'enc-depth', 'dec-depth', 'transformer-guided-alignment-layer']);

export interface Inheritance {
  /** What the file stores and no option contradicts. */
  architecture: Partial<Architecture>;
  /** For each side of the new model that takes a tensor with a row for each word. */
  trained: (TrainedVocabulary | undefined)[];
  /** Lines for the log, on the options that contradict the file. */
  notes: string[];
  warnings: string[];
}

function architectureOf(file: ModelFile): Partial<Architecture> {
  try {
    return declaredArchitecture(file);
  } catch (error) {
    const remedy = 'To take only its tensors, give the architecture and add --ignore-model-config';
    throw new Error(`${messageOf(error)}. ${remedy}`, { cause: error });
  }
}

export function inheritFrom(
  file: ModelFile,
  values: TrainingOptions,
  given: Partial<TrainingOptions>,
): Inheritance {
  const stored = values['ignore-model-config'] ? {} : architectureOf(file);
  // Files for two sides ask for a translation model as clearly as `type` does.
  const isPaired = values.vocabs.length === 2 || values['train-sets'].length === 2;
  const asked: Partial<Architecture> = { ...(isPaired && { type: 'transformer' }), ...given };
  const names = (Object.keys(stored) as (keyof Architecture)[]).filter(
    (name) => name !== 'dim-vocabs',
  );
  const changed = names.filter(
    (name) => String(asked[name] ?? stored[name]) !== String(stored[name]),
  );
  const architecture = Object.fromEntries(
    names.filter((name) => !changed.includes(name)).map((name) => [name, stored[name]]),
  );
  const describe = (name: keyof Architecture): string =>
    `Option "${name}" is ${JSON.stringify(asked[name])}, ` +
    `but the pretrained model ${file.path} has ${JSON.stringify(stored[name])}`;

  const options = { ...values, ...architecture };
  const ofFile = trainedVocabularies(file, stored, file.config.type === 'lm-transformer' ? 1 : 2);
  const takes = (...tensors: string[]): boolean => tensors.some((name) => file.tensors.has(name));
  const source = takes(embeddingName(options, 'encoder')) ? ofFile[0] : undefined;
  const target = takes(embeddingName(options, 'decoder'), outputName(options), OUTPUT_BIAS)
    ? ofFile.at(-1)
    : undefined;
  return {
    architecture,
    trained: sideCount(options) === 2 ? [source, target] : [target],
    notes: changed.filter((name) => HARMLESS.has(name)).map(describe),
    warnings: changed
      .filter((name) => !HARMLESS.has(name))
      .map(
        (name) =>
          `${describe(name)}, so its weights will not compute what they were trained to. ` +
          'Leave the option out to keep them as they are',
      ),
  };
}

/** A layer of which all tensors are among `names` is named once, as `encoder_l3_*`. */
function listTensors(names: string[], all: string[]): string {
  const chosen = new Set(names);
  const layerOf = (name: string): string | undefined => /^(en|de)coder_l\d+_/.exec(name)?.[0];
  const partial = new Set(all.filter((name) => !chosen.has(name)).map(layerOf));
  const entries = names.map((name) => {
    const layer = layerOf(name);
    return layer && !partial.has(layer) ? `${layer}*` : name;
  });
  return [...new Set(entries)].join(', ');
}

/** Copies the file's tensors into `weights`, and logs those that only one of the two models has. */
export function takeTensors(
  { path, tensors }: ModelFile,
  layout: Layout,
  weights: Float32Array,
  logger: Logger,
): void {
  let fresh: string[];
  try {
    fresh = layout.copyArrays(tensors, weights, path);
  } catch (error) {
    throw inContext('Option "pretrained-model" cannot change the size of a tensor', error);
  }
  const own = new Set(layout.slots.map(({ name }) => name));
  if (fresh.length === own.size) throw new Error(`${path} has none of this model's tensors`);
  logger.info(`Took ${own.size - fresh.length} of ${own.size} tensors from ${path}`);
  if (fresh.length > 0) logger.info(`These tensors start afresh: ${listTensors(fresh, [...own])}`);
  const stored = [...tensors.keys()].toSorted();
  const unused = stored.filter((name) => !own.has(name));
  if (unused.length > 0)
    logger.info(`These tensors of ${path} are left unused: ${listTensors(unused, stored)}`);
}
