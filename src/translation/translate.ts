import type { Logger } from 'pino';
import { significant } from '../common/numbers.js';
import { count, flag, list, path, type Values } from '../config/option.js';
import { configOptions, type Resolved } from '../config/resolve.js';
import { batchingOptions } from '../data/batching.js';
import { type Example, readExamples, requireWithin } from '../data/examples.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { regroup } from '../io/groups.js';
import type { Hypothesis } from './beam-search.js';
import { searchExamples } from './inference.js';
import { LoadedModel, loadingOptions } from './loaded-model.js';
import { searchOptions } from './options.js';

export const translationOptions = {
  ...configOptions,
  models: list(path('', 'The model', { alias: 'm' }), [], 1),
  input: list(path('', 'The text to translate', { alias: 'i' }), ['stdin'], 1),
  'n-best': flag(false, 'Print all hypotheses of the beam, with their scores'),
  'max-length': count(1000, 'Refuse a longer line, its end marker counted', { min: 1 }),
  ...searchOptions,
  ...batchingOptions({ miniBatch: 32, sort: 'src' }),
  ...loadingOptions,
};

type Options = Values<typeof translationOptions>;

function format(
  example: Example,
  beam: Hypothesis[],
  target: Vocabulary,
  options: Options,
): string[] {
  if (!options['n-best']) return [target.decode(beam[0].words)];
  return beam.map(({ words, logProbability, score }) =>
    [
      example.line,
      target.decode(words),
      `F0= ${significant(logProbability)}`,
      significant(score),
    ].join(' ||| '),
  );
}

/** The lines of output, in the order of the input, in groups as they are ready. */
export async function* translate(
  { values, given }: Resolved<typeof translationOptions>,
  logger: Logger,
): AsyncGenerator<string[]> {
  if (values.models.length === 0) throw new Error('Option "models" is needed: give -m model.npz');
  const model = await LoadedModel.open(values.models[0], values, given, logger);
  try {
    const [source, target] = model.vocabularies;
    const input = readExamples({ paths: values.input, vocabularies: [source] });
    for await (const examples of regroup(input, values['mini-batch'] * values['maxi-batch'])) {
      requireWithin(values['max-length'], examples, values.input);
      const beams = await searchExamples(model.ask, examples, values, values, target);
      yield examples.flatMap((example, i) => format(example, beams[i], target, values));
    }
  } finally {
    await model.close();
  }
}
