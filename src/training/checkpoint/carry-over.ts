// What a checkpoint keeps for a tensor follows that tensor, whatever has changed since it was saved.
import type { Logger } from 'pino';
import { readConfigFile } from '../../config/config-file.js';
import { checkOptions, defaultsOf } from '../../config/resolve.js';
import type { NamedArrays } from '../../io/npz.js';
import { Layout } from '../../models/layout.js';
import { learningRateOptions, optimizerOptions } from '../../optimizers/options.js';
import {
  AVERAGE,
  QUANTIZED,
  savedStates,
  statesArray,
  TENSOR_STATES,
} from '../../optimizers/saved-state.js';
import type { TrainingOptions } from '../options/all.js';
import { type Checkpoint, savedConfig } from './read.js';
import { MASTER } from './write.js';

const { optimizer, 'parameter-groups': groups } = optimizerOptions;
const ruleOptions = { optimizer, 'parameter-groups': groups };

/** What the run of `model` saved about its optimizer. Nothing, if its config is not there. */
export function savedOptimizerOptions(model: string): Partial<TrainingOptions> | undefined {
  const path = savedConfig(model);
  const declarations = { ...ruleOptions, 'learn-rate': learningRateOptions['learn-rate'] };
  return path === undefined ? undefined : checkOptions(declarations, readConfigFile(path));
}

/** The checkpoint as if it had been saved with `layout`, and with the state of each tensor by its name. */
export function carryOver(
  checkpoint: Checkpoint,
  { options, initialTensors }: { options: TrainingOptions; initialTensors?: NamedArrays },
  layout: Layout,
  logger: Logger,
): Checkpoint {
  const { path, tensors } = checkpoint.model;
  const before = new Layout(
    [...tensors].map(([name, { shape }]) => ({ name, shape, start: { fill: 0 } })),
  );
  const arrays = new Map(checkpoint.optimizer);
  const rows = [...arrays].filter(([, { data }]) => data instanceof Float32Array);
  // Such an optimizer file is another model's, which is refused when it is loaded.
  if (rows.some(([, { data }]) => data.length < before.size)) return checkpoint;
  if (rows.length > 0 && !arrays.has(TENSOR_STATES)) {
    const saved = savedOptimizerOptions(path);
    const rules = saved ? { ...defaultsOf(ruleOptions), ...saved } : options;
    arrays.set(TENSOR_STATES, statesArray(savedStates(arrays, before, rules)));
  }

  const names = new Set(layout.slots.map(({ name }) => name));
  const gone = [...tensors.keys()].filter((name) => !names.has(name));
  const added = new Map([...(initialTensors ?? [])].filter(([name]) => !tensors.has(name)));
  if (gone.length === 0 && added.size === 0) return { ...checkpoint, optimizer: arrays };
  if (gone.length === tensors.size) {
    throw new Error(
      `${path} has none of this model's tensors. Give "model" another path, or add --no-reload to replace it`,
    );
  }
  for (const [name, { data }] of rows) {
    const flat = new Float32Array(layout.size);
    if ([AVERAGE, QUANTIZED, MASTER].includes(name)) layout.copyArrays(added, flat, path);
    layout.copyArrays(before.toArrays(data as Float32Array), flat, path);
    arrays.set(name, { shape: [1, flat.length], data: flat });
  }
  if (gone.length > 0) logger.warn(`The model no longer has ${gone.join(', ')}, which ${path} has`);
  if (added.size > 0)
    logger.warn(`Starting ${[...added.keys()].join(', ')} afresh: not in ${path}`);
  const model = { ...checkpoint.model, tensors: new Map([...tensors, ...added]) };
  return { ...checkpoint, model, optimizer: arrays };
}
