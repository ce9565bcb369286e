import * as tf from '@tensorflow/tfjs-core';
import { NO_WORD } from '../backends/ops/embed.js';
import { logSumExp } from '../backends/ops/output.js';
import type { Sentences } from '../data/batch.js';
import type { Step } from '../models/transformer/step-decoder.js';
import type { Transformer } from '../models/transformer/transformer.js';
import type { SearchOptions } from './options.js';

export interface SearchSettings {
  options: SearchOptions;
  end: number;
  /** Words that are never produced. */
  banned: number[];
}

export interface Hypothesis {
  /** With the end marker, unless the search was cut off. */
  words: number[];
  logProbability: number;
  /** After word penalty and normalisation: what hypotheses are ranked by. */
  score: number;
}

/** A hypothesis in the making: its last word, and the rest. */
interface Path {
  word: number;
  before?: Path;
  logProbability: number;
  /** The row that `before` had in its step. */
  parent: number;
}

/** The search for one sentence. */
interface Beam {
  index: number;
  maxLength: number;
  open: Path[];
  finished: Hypothesis[];
}

/** The `width` best next words of each row, best first, with their log-probabilities. */
interface Candidates {
  width: number;
  words: Int32Array;
  logProbabilities: Float32Array;
}

/** The best translations of each sentence, best first. A result does not depend on its batch. */
export function beamSearch(
  model: Transformer,
  source: Sentences,
  settings: SearchSettings,
): Hypothesis[][] {
  const beams = Array.from(source.lengths, (length, index): Beam => {
    const maxLength = settings.options['max-length-factor'] * length;
    const start = { word: NO_WORD, logProbability: 0, parent: 0 };
    // An empty line is its own translation.
    return length > 1
      ? { index, maxLength, open: [start], finished: [] }
      : { index, maxLength, open: [], finished: [{ words: [], logProbability: 0, score: 0 }] };
  });

  const decoder = model.startDecoding(source);
  try {
    for (let length = 1; beams.some(({ open }) => open.length > 0); length++) {
      const active = beams.filter(({ open }) => open.length > 0);
      const candidates = bestWords(decoder.step(stepOf(active)), settings);
      let firstRow = 0;
      for (const beam of active) {
        const rows = beam.open.length;
        extend(beam, candidates, firstRow, length, settings);
        firstRow += rows;
      }
    }
  } finally {
    decoder.dispose();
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

/** Disposes of the logits. */
function bestWords(logits: tf.Tensor, { options, banned }: SearchSettings): Candidates {
  const width = Math.min(options['beam-size'] + banned.length, logits.shape[1]!);
  const { values, indices } = tf.topk(logits, width);
  const totals = logSumExp({ x: logits }, {});
  const [words, rowTotals] = [indices.dataSync<'int32'>(), totals.dataSync()];
  const logProbabilities = values
    .dataSync<'float32'>()
    .map((logit, i) => logit - rowTotals[Math.floor(i / width)]);
  tf.dispose([logits, values, indices, totals]);
  return { width, words, logProbabilities };
}

/** Replaces the beam's open paths with their best continuations of this length. */
function extend(
  beam: Beam,
  { width, words, logProbabilities }: Candidates,
  firstRow: number,
  length: number,
  { options, end, banned }: SearchSettings,
): void {
  const paths: Path[] = [];
  for (const [i, before] of beam.open.entries()) {
    const parent = firstRow + i;
    for (let at = parent * width; at < (parent + 1) * width; at++) {
      if (banned.includes(words[at])) continue;
      const logProbability = before.logProbability + logProbabilities[at];
      paths.push({ word: words[at], before, logProbability, parent });
    }
  }
  // The beam shrinks by one for each finished hypothesis.
  const room = options['beam-size'] - beam.finished.length;
  beam.open = [];
  for (const path of paths.toSorted((a, b) => b.logProbability - a.logProbability).slice(0, room)) {
    if (path.word === end || length >= beam.maxLength) beam.finished.push(finish(path, options));
    else beam.open.push(path);
  }
}

function finish(last: Path, options: SearchOptions): Hypothesis {
  const words: number[] = [];
  for (let path = last; path.before; path = path.before) words.unshift(path.word);
  const { logProbability } = last;
  const penalized = logProbability - options['word-penalty'] * words.length;
  return { words, logProbability, score: penalized / words.length ** options.normalize };
}
