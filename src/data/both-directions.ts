// In a run's first epochs, half of the pairs may be trained from target to source.
import { isStandardInput } from '../io/lines.js';
import type { Example } from './examples.js';
import type { CorpusOptions } from './options.js';
import type { CorpusFiles } from './rows.js';
import type { Vocabulary } from './vocabulary.js';

/** The halves change places in each epoch, so that two epochs have every pair in both directions. */
export function isTurned(line: number, epoch: number, options: CorpusOptions): boolean {
  return epoch <= options['both-directions'] && (line + epoch) % 2 === 0;
}

/** Weights are those of whole sentences. */
export function turned({ line, sides: [source, target], weights, links }: Example): Example {
  return {
    line,
    sides: [target, source],
    weights: weights && source.map(() => weights[0]),
    links: links?.map(([from, to]) => [to, from]),
  };
}

function whyNotTurnable(
  files: CorpusFiles,
  [source, target]: (Vocabulary | undefined)[],
  options: CorpusOptions,
): string | undefined {
  if (!source || !target) return 'a language model has no source';
  if (files.paths.some(isStandardInput)) return 'standard input has only one epoch';
  if (source.fingerprint() !== target.fingerprint())
    return 'it needs one vocabulary for both languages';
  if (source.languageTags?.length) return 'the model would learn to write its language tags';
  if (files.columns.includes('weight') && options['data-weighting-type'] === 'word')
    return 'source words have no weights';
  return undefined;
}

export function requireTurnable(
  files: CorpusFiles,
  vocabularies: Vocabulary[],
  options: CorpusOptions,
): void {
  const reason = options['both-directions'] > 0 && whyNotTurnable(files, vocabularies, options);
  if (reason) throw new Error(`Option "both-directions" cannot be used: ${reason}`);
}
