import { NO_WORD } from '../backends/ops/embed.js';
import { sum } from '../common/numbers.js';
import type { Sentences } from '../data/batch.js';
import type { Step } from '../models/transformer/step-decoder.js';
import type { Transformer } from '../models/transformer/transformer.js';
import { bestWords, type Candidates } from './next-words.js';
import type { SearchOptions } from './options.js';

export interface SearchSettings {
  options: SearchOptions;
  end: number;
  /** Words that are never produced. */
  banned: number[];
  /** Of each model in the ensemble. */
  weights: number[];
}

export interface Hypothesis {
  /** With the end marker, unless the search was cut off. */
  words: number[];
  /** For each word, the weighted sum of the models' log-probabilities. */
  wordScores: number[];
  /** Each model's log-probability of all words. */
  features: number[];
  /** After word penalty and normalisation: what hypotheses are ranked by. */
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
  open: Path[];
  finished: Hypothesis[];
}

/** The best translations of each sentence, best first. A result does not depend on its batch. */
export function beamSearch(
  models: Transformer[],
  source: Sentences,
  settings: SearchSettings,
): Hypothesis[][] {
  const { options, weights, banned, end } = settings;
  const beams = Array.from(source.lengths, (length, index): Beam => {
    const maxLength = options['max-length-factor'] * length;
    const start = { word: NO_WORD, total: 0, parent: 0 };
    // An empty line is its own translation.
    const empty = { words: [end], wordScores: [0], features: weights.map(() => 0), score: 0 };
    return {
      index,
      maxLength,
      open: length > 1 ? [start] : [],
      finished: length > 1 ? [] : [empty],
    };
  });

  const decoders = models.map((model) => model.startDecoding(source));
  try {
    for (let length = 1; beams.some(({ open }) => open.length > 0); length++) {
      const active = beams.filter(({ open }) => open.length > 0);
      const step = stepOf(active);
      const logits = decoders.map((decoder) => decoder.step(step));
      const candidates = bestWords(logits, weights, options['beam-size'] + banned.length);
      let firstRow = 0;
      for (const beam of active) {
        const rows = beam.open.length;
        extend(beam, candidates, firstRow, length, settings);
        firstRow += rows;
      }
    }
  } finally {
    for (const decoder of decoders) decoder.dispose();
  }
  return beams.map(({ finished }) => finished.toSorted((a, b) => b.score - a.score));
}

function stepOf(beams: Beam[]): Step {
  const paths = beams.flatMap(({ open }) => open);
  return {
    words: Int32Array.from(paths, ({ word }) => word),
    parents: Int32Array.from(paths, ({ parent }) => parent),
    sentences: beams.map(({ index, open }) => ({ index, rows: open.length })),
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
  const { width, words, scores } = candidates;
  const paths: Path[] = [];
  for (const [i, before] of beam.open.entries()) {
    const parent = firstRow + i;
    for (let at = parent * width; at < (parent + 1) * width; at++) {
      if (banned.includes(words[at])) continue;
      const total = before.total + scores[at];
      paths.push({ word: words[at], total, parent, origin: { before, candidates, at } });
    }
  }
  // The beam shrinks by one for each finished hypothesis.
  const room = options['beam-size'] - beam.finished.length;
  beam.open = [];
  for (const path of paths.toSorted((a, b) => b.total - a.total).slice(0, room)) {
    if (path.word === end || length >= beam.maxLength) beam.finished.push(finish(path, options));
    else beam.open.push(path);
  }
}

function finish(last: Path, options: SearchOptions): Hypothesis {
  const steps: NonNullable<Path['origin']>[] = [];
  for (let path = last; path.origin; path = path.origin.before) steps.unshift(path.origin);
  const penalized = last.total - options['word-penalty'] * steps.length;
  return {
    words: steps.map(({ candidates, at }) => candidates.words[at]),
    wordScores: steps.map(({ candidates, at }) => candidates.scores[at]),
    features: steps[0].candidates.features.map((_, model) =>
      sum(steps.map(({ candidates, at }) => candidates.features[model][at])),
    ),
    score: penalized / steps.length ** options.normalize,
  };
}
