// The one way from lines to translations. The command and the API come here through a TranslationQueue.
import type { Values } from '../config/option.js';
import { pickOptions } from '../config/resolve.js';
import type { BatchSize } from '../data/batching.js';
import type { PieceOptions } from '../data/sentencepiece.js';
import { sideCount } from '../models/transformer/architecture.js';
import type { Hypothesis, SearchSettings } from './beam-search.js';
import { encodeGiven, type LineOrigin } from './given-lines.js';
import { scoreExamples, searchExamples } from './inference.js';
import { answerUsable, type EncodedLine, type LengthLimit } from './line-by-line.js';
import type { ModelInUse } from './loaded-model.js';
import { type detailOptions, type SearchOptions, searchOptions } from './options.js';
import { prefixOf, withGivenPrefix } from './prefixes.js';
import { samplingOf, type SamplingOptions, sentenceSeed } from './sampling.js';

export type FindingOptions = SearchOptions &
  BatchSize &
  Partial<SamplingOptions> &
  PieceOptions & { 'allow-special'?: boolean; 'force-decode'?: boolean };

export interface Translation extends Hypothesis {
  text: string;
  /** For each of its tokens, the attention that it pays to each source token. */
  alignment?: number[][];
}

export interface Wanted {
  /** Whether every finished hypothesis is wanted, and not only the best. */
  nBest?: boolean;
  aligned?: boolean;
}

interface Request extends Wanted {
  /** Of each model in an ensemble. */
  weights?: number[];
}

export function wantedBy(options: Values<typeof detailOptions>): Wanted {
  return { nBest: options['n-best'], aligned: options.alignment !== '' };
}

/** The translations of each line, best first, or why it has none. */
export async function findTranslations(
  lines: (EncodedLine | Error)[],
  { ask, vocabularies: [, target] }: Pick<ModelInUse, 'ask' | 'vocabularies'>,
  options: FindingOptions,
  request: Request = {},
): Promise<(Translation[] | Error)[]> {
  const settings: SearchSettings = {
    options: pickOptions(searchOptions, options),
    end: target.end,
    banned: [
      ...(options['allow-unk'] ? [] : [target.unknown]),
      ...(options['allow-special'] ? [] : target.special),
    ],
    weights: request.weights ?? [1],
    bestOnly: !request.nBest,
  };
  const sampling = samplingOf(options['output-sampling']);
  const isForced = options['force-decode'];
  const settingsOf = (batch: EncodedLine[]): SearchSettings => ({
    ...settings,
    ...(sampling && {
      sampling: { ...sampling, seeds: batch.map((line) => sentenceSeed(options.seed ?? 0, line)) },
    }),
    ...(isForced && { prefixes: batch.map((line) => prefixOf(line, target)) }),
  });
  // Text cannot stand in for pieces, nor pieces for text.
  const copiesPrefix = isForced && !options['no-spm-encode'] === !options['no-spm-decode'];
  const textOf = ({ words }: Hypothesis, line: EncodedLine): string =>
    copiesPrefix ? withGivenPrefix(target.decode(words), line, target) : target.decode(words);
  const beams = await answerUsable(
    lines,
    (usable) => searchExamples(ask, usable, options, settingsOf),
    (beam) => beam.map(({ score }) => score),
  );
  const results = beams.map((beam, i) =>
    beam instanceof Error
      ? beam
      : beam.map((found): Translation => ({
          ...found,
          text: textOf(found, lines[i] as EncodedLine),
        })),
  );
  if (!request.aligned) return results;

  // Alignments come from scoring each translation, which is cheap beside finding it.
  const pairs = results.flatMap((result, i) => {
    if (result instanceof Error) return [];
    const { line, sides } = lines[i] as EncodedLine;
    return result.map((translation) => ({
      translation,
      line,
      sides: [sides[0], translation.words],
    }));
  });
  const scores = await scoreExamples(ask, pairs, options, true);
  for (const [i, { translation }] of pairs.entries()) translation.alignment = scores[i].alignment;
  return results;
}

export function orThrow<T>(result: T | Error): T {
  if (result instanceof Error) throw result;
  return result;
}

export function requireTranslationModel({ architecture }: ModelInUse): void {
  if (sideCount(architecture) === 1) throw new Error('A language model does not translate');
}

/** The best translation of each line, as text. It fails if any line cannot be used. */
export async function translateLines(
  texts: string[],
  model: ModelInUse,
  options: FindingOptions & LengthLimit,
  origin: LineOrigin,
): Promise<string[]> {
  requireTranslationModel(model);
  const lines = (await encodeGiven(texts, model, options, origin)).map(orThrow);
  const results = await findTranslations(lines, model, options);
  return results.map((result) => orThrow(result)[0].text);
}
