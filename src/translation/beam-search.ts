import { NO_WORD } from '../backends/ops/embed.js';
import type { Sampling } from '../backends/sampling.js';
import { sum } from '../common/numbers.js';
import { deriveSeed } from '../common/random.js';
import type { Sentences } from '../data/batch.js';
import type { DecoderStep } from '../models/transformer/step-decoder.js';
import type { Transformer } from '../models/transformer/transformer.js';
import { type Candidates, nextWords, type Steering } from './next-words.js';
import type { SearchOptions } from './options.js';

export interface SearchSettings {
  options: SearchOptions;
  end: number;
  /** Words that are never produced. */
  banned: number[];
  /** Of each model in the ensemble. */
  weights: number[];
  /** Whether only the best hypothesis is returned, so that search may stop once that is certain. */
  bestOnly?: boolean;
  /** The only words that this batch may produce, in ascending order. `end` is among them. */
  shortlist?: Int32Array;
  /** `seeds` has the seed of each sentence's noise. */
  sampling?: Sampling & { seeds: number[] };
  /** For each sentence, the words that its translations must begin with. Not with a shortlist. */
  prefixes?: number[][];
}

export interface Hypothesis {
  /** With the end marker, unless the search was cut off. */
  words: number[];
  /** For each word, the weighted sum of the models' log-probabilities. */
  wordScores: number[];
  /** Each model's log-probability of all words. */
  features: number[];
  /** After word penalty and normalisation, and in sampling with the noise: what hypotheses are ranked by. */
  score: number;
}

/** A hypothesis in the making: the candidate that it ends in, and the rest. */
interface Path {
  word: number;
  total: number;
  /** The row that `before` had in its step. */
  parent: number;
  origin?: { before: Path; candidates: Candidates; at: number };
}

/** The search for one sentence. */
interface Beam {
  index: number;
  maxLength: number;
  prefix: number[];
  /** Best first. */
  open: Path[];
  finished: Hypothesis[];
}

/** The best translations of each sentence, best first. A result does not depend on its batch. */
export function beamSearch(
  models: Transformer[],
  source: Sentences,
  settings: SearchSettings,
): Hypothesis[][] {
  const { options, weights, banned, end, shortlist, sampling } = settings;
  const beams = Array.from(source.lengths, (length, index): Beam => {
    const prefix = settings.prefixes?.[index] ?? [];
    // A prefix is never cut, and an empty line adds nothing to it.
    const maxLength = Math.max(
      length > 1 ? options['max-length-factor'] * length : 0,
      prefix.length,
    );
    const hasSearch = length > 1 || prefix.length > 0;
    const start = { word: NO_WORD, total: 0, parent: 0, origin: undefined };
    // An empty line is its own translation.
    const empty = { words: [end], wordScores: [0], features: weights.map(() => 0), score: 0 };
    return {
      index,
      maxLength,
      prefix,
      open: hasSearch ? [start] : [],
      finished: hasSearch ? [] : [empty],
    };
  });

  // With a negative weight, a longer path could score higher.
  const mayStop = settings.bestOnly && weights.every((weight) => weight >= 0);
  // Sampling leaves the banned words out before it prunes, and a plain search skips them afterwards.
  const width = options['beam-size'] + (sampling ? 0 : banned.length);
  const decoders = models.map((model) => model.startDecoding(source, shortlist));
  try {
    for (let length = 1; beams.some(({ open }) => open.length > 0); length++) {
      const active = beams.filter(({ open }) => open.length > 0);
      const step = stepOf(active);
      const outputs = decoders.map((decoder) => decoder.step(step));
      const candidates = nextWords(outputs, weights, width, steeringOf(active, length, settings));
      if (shortlist) candidates.words = candidates.words.map((row) => shortlist[row]);
      let firstRow = 0;
      for (const beam of active) {
        const rows = beam.open.length;
        extend(beam, candidates, firstRow, length, settings);
        if (mayStop && isDecided(beam, length, options)) beam.open = [];
        firstRow += rows;
      }
    }
  } finally {
    for (const decoder of decoders) decoder.dispose();
  }
  const most = settings.bestOnly ? 1 : undefined;
  return beams.map(({ finished }) => finished.toSorted((a, b) => b.score - a.score).slice(0, most));
}

function stepOf(beams: Beam[]): DecoderStep {
  const rows = beams.reduce((total, { open }) => total + open.length, 0);
  const words = new Int32Array(rows);
  const parents = new Int32Array(rows);
  let row = 0;
  for (const { open } of beams) {
    for (let i = 0; i < open.length; i++, row++) {
      words[row] = open[i].word;
      parents[row] = open[i].parent;
    }
  }
  return {
    words,
    parents,
    sentences: beams.map(({ index, open }) => ({ index, rows: open.length })),
  };
}

/** The noise and the forced word of each open path, for its word at this length. */
function steeringOf(
  beams: Beam[],
  length: number,
  { sampling, prefixes, banned, shortlist }: SearchSettings,
): Steering {
  const ofPaths = (valueOf: (beam: Beam, place: number) => number): Int32Array =>
    Int32Array.from(beams.flatMap((beam) => beam.open.map((_, place) => valueOf(beam, place))));
  return {
    forced: prefixes && ofPaths(({ prefix }) => prefix[length - 1] ?? NO_WORD),
    sampling: sampling && {
      ...sampling,
      seeds: ofPaths(({ index }, place) => deriveSeed(sampling.seeds[index], length, place)),
      banned: Int32Array.from(banned, (word) => shortlist?.indexOf(word) ?? word).filter(
        (column) => column >= 0,
      ),
    },
  };
}

/** Replaces the beam's open paths with their best continuations of this length. */
function extend(
  beam: Beam,
  candidates: Candidates,
  firstRow: number,
  length: number,
  { options, end, banned }: SearchSettings,
): void {
  const { width, words, gains } = candidates;
  // A prefix may have any word.
  const skipped = length > beam.prefix.length ? banned : [];
  // Each path's candidates are in order, so the best of all is always the first unused one of some path.
  const paths = beam.open;
  const next = paths.map((_, i) => (firstRow + i) * width);
  const totalAt = (i: number): number => {
    const last = (firstRow + i + 1) * width;
    while (next[i] < last && skipped.includes(words[next[i]])) next[i]++;
    return next[i] < last ? paths[i].total + gains[next[i]] : -Infinity;
  };
  beam.open = [];
  // The beam shrinks by one for each finished hypothesis.
  for (let room = options['beam-size'] - beam.finished.length; room > 0; room--) {
    let best = 0;
    for (let i = 1; i < paths.length; i++) if (totalAt(i) > totalAt(best)) best = i;
    const total = totalAt(best);
    if (total === -Infinity) break;
    const at = next[best]++;
    const path = {
      word: words[at],
      total,
      parent: firstRow + best,
      origin: { before: paths[best], candidates, at },
    };
    if (path.word === end || length >= beam.maxLength) beam.finished.push(finish(path, options));
    else beam.open.push(path);
  }
}

function rank(total: number, length: number, options: SearchOptions): number {
  return (total - options['word-penalty'] * length) / length ** options.normalize;
}

/** Whether no open path could outrank a finished one, even if all its further words were certain. */
function isDecided(
  { open, finished, maxLength }: Beam,
  length: number,
  options: SearchOptions,
): boolean {
  if (finished.length === 0 || open.length === 0) return false;
  const best = Math.max(...finished.map(({ score }) => score));
  for (let longer = length + 1; longer < maxLength + 1; longer++) {
    if (rank(open[0].total, longer, options) > best) return false;
  }
  return true;
}

function finish(last: Path, options: SearchOptions): Hypothesis {
  const steps: NonNullable<Path['origin']>[] = [];
  for (let path = last; path.origin; path = path.origin.before) steps.unshift(path.origin);
  return {
    words: steps.map(({ candidates, at }) => candidates.words[at]),
    wordScores: steps.map(({ candidates, at }) => candidates.scores[at]),
    features: steps[0].candidates.features.map((_, model) =>
      sum(steps.map(({ candidates, at }) => candidates.features[model][at])),
    ),
    score: rank(last.total, steps.length, options),
  };
}
