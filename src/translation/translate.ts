import type { Logger } from 'pino';
import { significant, withCommas } from '../common/numbers.js';
import type { Values } from '../config/option.js';
import type { Resolved } from '../config/resolve.js';
import type { Example } from '../data/examples.js';
import { UnknownWords } from '../data/unknown-words.js';
import { regroup } from '../io/groups.js';
import { sideCount } from '../models/transformer/options.js';
import type { Hypothesis } from './beam-search.js';
import { idleInTranslation } from './idle-options.js';
import { scoreExamples, searchExamples, searchSettings } from './inference.js';
import { inputFiles, type InputLine, readInputLines } from './input-lines.js';
import {
  answerUsable,
  encodeWithin,
  faultOfScores,
  formatAlignment,
  NO_SCORE,
  UnusableLines,
} from './line-by-line.js';
import { InferencePool, type LoadedModel } from './loaded-model.js';
import type { translationOptions } from './options.js';

type Options = Values<typeof translationOptions>;

/** One line of output. */
interface Output {
  example: Example;
  hypothesis: Hypothesis;
}

/** The outputs of each line, or why it has none. */
async function search(
  inputs: InputLine[],
  examples: (Example | Error)[],
  { ask, vocabularies }: LoadedModel,
  options: Options,
): Promise<(Output[] | Error)[]> {
  const settings = searchSettings(options, vocabularies[1], weightsOf(options));
  const found = await answerUsable(examples, async (usable: Example[]) => {
    const beams = await searchExamples(ask, usable, options, settings);
    return usable.map((example, i) =>
      beams[i]
        .slice(0, options['n-best'] ? undefined : 1)
        .map((hypothesis) => ({ example, hypothesis })),
    );
  });
  return found.map((outputs, i) => {
    if (outputs instanceof Error) return outputs;
    const scores = outputs.map(({ hypothesis }) => hypothesis.score);
    return faultOfScores(scores, inputs[i]) ?? outputs;
  });
}

/** Alignments come from scoring each translation, which is cheap beside finding it. */
async function alignmentsOf(
  outputs: Output[],
  { ask }: LoadedModel,
  options: Options,
): Promise<Map<Output, string>> {
  if (!options.alignment) return new Map();
  const pairs = outputs.map(({ example: { line, sides }, hypothesis }) => ({
    line,
    sides: [sides[0], hypothesis.words],
  }));
  const scores = await scoreExamples(ask, pairs, options, true);
  return new Map(
    scores.map(({ alignment }, i) => [outputs[i], formatAlignment(alignment!, options.alignment)]),
  );
}

/** All that a line of output can have, as text. */
interface Fields {
  translation: string;
  alignment: string;
  wordScores: string[];
  features: string[];
  score: string;
}

function formatFields(line: number, fields: Fields, options: Options): string {
  const shown = [fields.translation];
  if (options.alignment) shown.push(fields.alignment);
  if (options['word-scores']) shown.push(`WordScores= ${fields.wordScores.join(' ')}`);
  if (!options['n-best']) return shown.join(' ||| ');
  const breakdown = fields.features.map((feature, model) => `F${model}= ${feature}`);
  return [line, ...shown, breakdown.join(' '), fields.score].join(' ||| ');
}

/** A line that cannot be used has the same fields as the others, so that scripts keep their place. */
async function formatOutcomes(
  inputs: InputLine[],
  outcomes: (Output[] | Error)[],
  model: LoadedModel,
  options: Options,
): Promise<string[]> {
  const usable = outcomes.flatMap((outcome) => (outcome instanceof Error ? [] : outcome));
  const alignments = await alignmentsOf(usable, model, options);
  function fieldsOf(output: Output): Fields {
    const { words, wordScores, features, score } = output.hypothesis;
    return {
      translation: model.vocabularies[1].decode(words),
      alignment: alignments.get(output) ?? '',
      wordScores: wordScores.map((x) => x.toFixed(5)),
      features: features.map((feature) => significant(feature)),
      score: significant(score),
    };
  }
  const placeholder: Fields = {
    translation: '',
    alignment: '',
    wordScores: [NO_SCORE],
    features: options.models.map(() => NO_SCORE),
    score: NO_SCORE,
  };
  return outcomes.flatMap((outcome, i) => {
    const all = outcome instanceof Error ? [placeholder] : outcome.map(fieldsOf);
    return all.map((fields) => formatFields(inputs[i].line, fields, options));
  });
}

export function weightsOf({ models, weights }: Options): number[] {
  if (models.length === 0) throw new Error('Option "models" is needed: give -m model.npz');
  if (weights.length === 0) return models.map(() => 1);
  if (weights.length === models.length) return weights;
  throw new Error(`Option "weights" needs one value for each of ${models.length} models`);
}

/**
 * The lines of output, in the order of the input, in groups as they are ready. If any line could not
 * be used, it fails after the last group.
 */
export async function* translate(
  { values, given }: Resolved<typeof translationOptions>,
  logger: Logger,
): AsyncGenerator<string[]> {
  // Fails before the threads start.
  weightsOf(values);
  const files = inputFiles('input', values.input, 1, values, logger);
  const unusable = new UnusableLines(logger);
  const pool = new InferencePool(values, logger);
  try {
    const model = await pool.load(values.models, given);
    if (sideCount(model.architecture) === 1) {
      throw new Error(`${values.models[0]} is a language model: use graphgroup score`);
    }
    for (const note of idleInTranslation(values, model)) logger.info(note);
    const began = performance.now();
    const unknown = new UnknownWords(model.vocabularies, values.vocabs);
    let words = 0;
    for await (const inputs of regroup(
      readInputLines(files, values.tsv, logger),
      values['mini-batch'] * values['maxi-batch'],
    )) {
      const examples = inputs.map((input) => encodeWithin(input, model, values, logger));
      const outcomes = await search(inputs, examples, model, values);
      unusable.record(outcomes);
      const usable = examples.filter((example): example is Example => !(example instanceof Error));
      unknown.count(usable);
      for (const { sides } of usable) words += sides[0].length;
      yield await formatOutcomes(inputs, outcomes, model, values);
    }
    unknown.report('the input', logger);
    const seconds = (performance.now() - began) / 1000;
    logger.info(`Total time: ${seconds.toFixed(5)}s wall, for ${withCommas(words)} source words`);
  } finally {
    await pool.close();
  }
  unusable.requireNone('and got an empty translation');
}
