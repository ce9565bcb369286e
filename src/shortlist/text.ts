// Marian's text shortlist: lines of `target source probability`.
import type { Logger } from 'pino';
import { excerpt, someOf } from '../common/errors.js';
import { LIMITS, pastLimit } from '../common/limits.js';
import { range, significant, withCommas } from '../common/numbers.js';
import { idsOf, type Vocabulary } from '../data/vocabulary.js';
import { readLineGroups } from '../io/lines.js';
import { haveSameIds, type Lexicon, pruned, ranked, type Shortlist } from './shortlist.js';

/** An aligner's name for no word at all. */
const NO_WORD = 'NULL';
const FIELD = /[^ \t\r\v\f]+/g;
const WRITABLE_TOKEN = /^[^ \t\r\n\v\f]+$/;

/**
 * The share of entries that may name a token that the model lacks. Text that SentencePiece has cut has
 * only a few rare characters outside its vocabulary, but a vocabulary of words may leave out most types.
 */
const MOST_FOREIGN = { pieces: 0.01, words: 0.9 };
/** A file that names a smaller share of the target vocabulary earns a warning. */
const LEAST_NAMED = 0.6;

interface Pruning {
  first: number;
  best: number;
  threshold: number;
}

/** What a file shows of the vocabularies that it was made for. */
interface Evidence {
  entries: number;
  /** Entries with a token that the model lacks, and a few of those tokens. */
  foreign: number;
  examples: Set<string>;
  /** The ids that it names, for source and target. */
  named: Set<number>[];
}

/** The lines of each source token in turn. A token with white space in it cannot be written. */
export function* formatText(lexicon: Lexicon, [source, target]: Vocabulary[]): Generator<string> {
  for (const [id, translations] of lexicon.entries()) {
    const token = source.tokenOf(id);
    if (!translations || !WRITABLE_TOKEN.test(token)) continue;
    yield ranked(translations)
      .filter(([other]) => WRITABLE_TOKEN.test(target.tokenOf(other)))
      .map(
        ([other, probability]) => `${target.tokenOf(other)} ${token} ${significant(probability)}\n`,
      )
      .join('');
  }
}

function parseEntry(fields: string[], line: number): [string, string, number] {
  const probability = Number(fields[2]);
  if (fields.length === 3 && probability >= 0) return [fields[0], fields[1], probability];
  const found = `line ${line} is "${excerpt(fields.join(' '))}", not "target source probability"`;
  if (fields.length !== 3 || !(probability < 0)) throw new Error(found);
  throw new Error(
    `${found}. A table of logarithms, as fast_align writes, is no shortlist: use graphgroup shortlist`,
  );
}

function judge(path: string, evidence: Evidence, vocabularies: Vocabulary[], logger: Logger): void {
  const { entries, foreign, examples, named } = evidence;
  if (entries === 0) throw new Error('it has no entries');
  const kind = vocabularies.every(({ isRaw }) => isRaw) ? 'pieces' : 'words';
  const finding = `${withCommas(foreign)} of its ${withCommas(entries)} entries have a token that the model lacks, such as ${someOf([...examples])}`;
  if (foreign > MOST_FOREIGN[kind] * entries) {
    throw new Error(
      `${finding}. It is for other vocabularies, or for the other direction. Make one for this model with graphgroup shortlist`,
    );
  }
  if (foreign > 0) logger.info(`The shortlist ${path}: ${finding}. They are ignored`);
  const { size } = vocabularies[1];
  const { size: reached } = haveSameIds(vocabularies)
    ? new Set([...named[0], ...named[1]])
    : named[1];
  if (reached < LEAST_NAMED * size) {
    logger.warn(
      `The shortlist ${path} names only ${withCommas(reached)} of the model's ${withCommas(size)} target tokens. ` +
        'If it was made for a smaller vocabulary or from little text, translations will be worse',
    );
  }
}

/** The file may be gzipped and of any length, since only each token's best entries are held. */
export async function readText(
  path: string,
  { first, best, threshold }: Pruning,
  vocabularies: Vocabulary[],
  logger: Logger,
): Promise<Shortlist> {
  const [sourceIds, targetIds] = vocabularies.map(({ size, tokenOf, unknown }) => {
    const ids = idsOf(range(size).map(tokenOf));
    // An id without a token prints as the unknown one.
    return ids.set(tokenOf(unknown), unknown);
  });
  const lexicon: Lexicon = [];
  const named = [new Set<number>(), new Set<number>()];
  const evidence: Evidence = { entries: 0, foreign: 0, examples: new Set(), named };
  let held = 0;

  function hold(source: number, target: number, probability: number): void {
    const row = (lexicon[source] ??= new Map());
    held -= row.size;
    row.set(target, Math.max(probability, row.get(target) ?? 0));
    if (row.size > 2 * best) for (const [id] of ranked(row).slice(best)) row.delete(id);
    held += row.size;
    if (held > LIMITS.shortlistEntries)
      throw pastLimit(`with a best of ${best}, it needs`, LIMITS.shortlistEntries, 'entries');
  }

  let line = 0;
  for await (const lines of readLineGroups(path)) {
    for (const text of lines) {
      line++;
      const fields = text.match(FIELD);
      if (!fields) continue;
      const [targetToken, sourceToken, probability] = parseEntry(fields, line);
      if (targetToken === NO_WORD || sourceToken === NO_WORD) continue;
      evidence.entries++;
      const source = sourceIds.get(sourceToken);
      const target = targetIds.get(targetToken);
      if (source === undefined || target === undefined) {
        evidence.foreign++;
        if (evidence.examples.size < 5)
          evidence.examples.add(excerpt(source === undefined ? sourceToken : targetToken));
        continue;
      }
      named[0].add(source);
      named[1].add(target);
      if (probability > threshold) hold(source, target, probability);
    }
  }
  judge(path, evidence, vocabularies, logger);
  return pruned(lexicon, vocabularies[0].size, first, best);
}
