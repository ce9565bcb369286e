import type { Logger } from 'pino';
import type { BatchSize } from '../data/batching.js';
import type { Example } from '../data/examples.js';
import { sideCount } from '../models/transformer/options.js';
import { searchExamples, searchSettings } from './inference.js';
import { encodeWithin, faultOfScores, type LengthLimit } from './line-by-line.js';
import type { LoadedModel } from './loaded-model.js';
import type { SearchOptions } from './options.js';

interface Caller {
  logger: Logger;
  weights?: number[];
  /** What messages call the lines. */
  inputName?: string;
  /** The option that gave the value of max-length, if it is another. */
  limitName?: string;
}

/** The best translation of each line. With no status to give, it fails if any line cannot be used. */
export async function translateLines(
  lines: string[],
  model: LoadedModel,
  options: SearchOptions & BatchSize & LengthLimit,
  { logger, weights, inputName = 'The input', limitName }: Caller,
): Promise<string[]> {
  if (sideCount(model.architecture) === 1) throw new Error('A language model does not translate');
  if (!Array.isArray(lines) || lines.some((text) => typeof text !== 'string'))
    throw new Error('translate takes an array of strings');
  const target = model.vocabularies[1];
  const inputs = lines.map((text, line) => ({
    line,
    texts: [text],
    places: [`${inputName}, line ${line + 1}`],
  }));
  const examples = inputs.map((input): Example => {
    const example = encodeWithin(input, model, options, logger, limitName);
    if (example instanceof Error) throw example;
    return example;
  });
  const beams = await searchExamples(
    model.ask,
    examples,
    options,
    searchSettings(options, target, weights),
  );
  return beams.map((beam, line) => {
    const fault = faultOfScores(
      beam.slice(0, 1).map(({ score }) => score),
      inputs[line],
    );
    if (fault) throw fault;
    return target.decode(beam[0].words);
  });
}
