import type { Logger } from 'pino';
import { sum } from '../common/numbers.js';
import { count, flag, list, path } from '../config/option.js';
import { configOptions, type Resolved } from '../config/resolve.js';
import { batchingOptions } from '../data/batching.js';
import { readExamples, requireWithin } from '../data/examples.js';
import { regroup } from '../io/groups.js';
import { scoreExamples } from './inference.js';
import { LoadedModel, loadingOptions } from './loaded-model.js';

export const scoringOptions = {
  ...configOptions,
  model: path('model.npz', 'The model', { alias: 'm' }),
  'train-sets': list(
    path('', 'The text to score: a source file and a target file', { alias: 't' }),
  ),
  normalize: flag(false, 'Divide each score by the length of its target', { alias: 'n' }),
  'max-length': count(1000, 'Refuse a longer line, its end marker counted', { min: 1 }),
  ...batchingOptions({ miniBatch: 64, sort: 'trg' }),
  ...loadingOptions,
};

/** The log-probability of each target sentence, in groups of lines as they are ready. */
export async function* score(
  { values, given }: Resolved<typeof scoringOptions>,
  logger: Logger,
): AsyncGenerator<string[]> {
  const paths = values['train-sets'];
  if (paths.length !== 2) throw new Error(`Option "train-sets" needs 2 files, not ${paths.length}`);
  const model = await LoadedModel.open(values.model, values, given, logger);
  try {
    const input = readExamples({ paths, vocabularies: model.vocabularies });
    for await (const examples of regroup(input, values['mini-batch'] * values['maxi-batch'])) {
      requireWithin(values['max-length'], examples, paths);
      const costs = await scoreExamples(model.ask, examples, values);
      yield costs.map((tokens) =>
        (-sum(tokens) / (values.normalize ? tokens.length : 1)).toFixed(6),
      );
    }
  } finally {
    await model.close();
  }
}
