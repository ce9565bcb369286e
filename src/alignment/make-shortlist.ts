// The command `shortlist`: aligns a corpus, and counts which tokens are linked.
import type { Logger } from 'pino';
import { LIMITS } from '../common/limits.js';
import { withCommas } from '../common/numbers.js';
import { idleNotes } from '../config/idle.js';
import type { Values } from '../config/option.js';
import { defaultsOf, pickOptions, type Resolved } from '../config/resolve.js';
import { corpusFiles } from '../data/rows.js';
import { withLanguages } from '../data/tmx-languages.js';
import { rightToLeft, type Vocabulary } from '../data/vocabulary.js';
import { fitVocabularies } from '../models/fit-vocabularies.js';
import { architectureOptions } from '../models/transformer/options.js';
import { formatBinary } from '../shortlist/binary.js';
import { pruned } from '../shortlist/shortlist.js';
import { formatText } from '../shortlist/text.js';
import { readTrainedModel } from '../translation/trained-model.js';
import { Aligner } from './aligner.js';
import { EncodedCorpus } from './encoded-corpus.js';
import { alignmentLines, countLinks } from './links.js';
import { isBinaryName, shortlistMakingOptions } from './options.js';

type Options = Values<typeof shortlistMakingOptions>;

export type Pieces = Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/** Past this share of unknown tokens on a side, the text does not suit its vocabulary. */
const MOST_UNKNOWN = 0.5;

async function readVocabularies(
  { values, given }: Resolved<typeof shortlistMakingOptions>,
  logger: Logger,
): Promise<Vocabulary[]> {
  const options = { ...defaultsOf(architectureOptions), ...values };
  const [path] = values.models;
  if (path === undefined) {
    if (values.vocabs.length === 0)
      throw new Error('The vocabularies are needed: give -v SOURCE TARGET, or -m MODEL');
    return (await fitVocabularies(options, values['dim-vocabs'])).vocabularies;
  }
  const model = await readTrainedModel(
    path,
    options,
    pickOptions(architectureOptions, given),
    logger,
  );
  if (model.vocabularies.length < 2)
    throw new Error(`${path} is a language model, which has no source to make a shortlist for`);
  // Reversed twice, tokens have the positions that they have in the text.
  return model.options['right-left'] ? model.vocabularies.map(rightToLeft) : model.vocabularies;
}

async function trainAligner(
  corpus: EncodedCorpus,
  vocabularies: Vocabulary[],
  options: Options,
  logger: Logger,
): Promise<Aligner> {
  const { iterations, 'max-token-pairs': mostPairs } = options;
  const aligner = new Aligner(
    vocabularies.map(({ size }) => size),
    mostPairs,
  );
  for (let iteration = 1; iteration <= iterations; iteration++) {
    for await (const pairs of corpus.read())
      for (const pair of pairs) if (pair) aligner.observe(pair);
    aligner.reestimate();
    logger.info(`Finished pass ${iteration} of ${iterations}`);
  }
  if (aligner.hasDropped) {
    logger.info(
      `The corpus has more than ${withCommas(mostPairs)} pairs of tokens, so the least likely were dropped. max-token-pairs keeps more`,
    );
  }
  return aligner;
}

function requireUsable(corpus: EncodedCorpus, paths: string[], logger: Logger): void {
  const { lines, empty, tooLong, tokens, unknown } = corpus;
  const unusable = `${withCommas(empty)} have an empty side, and ${withCommas(tooLong)} a side of more than ${withCommas(LIMITS.alignedTokens)} tokens`;
  if (empty + tooLong === lines)
    throw new Error(
      `${paths[0]} has no pair to align: of its ${withCommas(lines)} lines, ${unusable}`,
    );
  for (const [side, name] of ['source', 'target'].entries()) {
    if (unknown[side] > MOST_UNKNOWN * tokens[side]) {
      throw new Error(
        `${Math.round((100 * unknown[side]) / tokens[side])}% of the ${name} tokens are not in the ${name} vocabulary. ` +
          'Give the source first, both for the corpus and for the vocabularies, and prepare the text as for training',
      );
    }
  }
  logger.info(`Aligning ${withCommas(lines - empty - tooLong)} sentence pairs`);
  if (empty + tooLong > 0) logger.info(`The other lines get no links: ${unusable}`);
}

/** `write` is given each output's path and contents. */
export async function makeShortlist(
  options: Resolved<typeof shortlistMakingOptions>,
  write: (path: string, contents: Pieces) => Promise<void>,
  logger: Logger,
): Promise<void> {
  const { values } = options;
  const { output, alignments } = values;
  if (!output && !alignments)
    throw new Error('There is nothing to write: give -o lex.s2t.gz, or --alignments FILE, or both');
  for (const note of idleNotes(shortlistMakingOptions, values, values)) logger.info(note);
  const given = corpusFiles('train-sets', values['train-sets'], 2, values);
  const vocabularies = await readVocabularies(options, logger);
  const files = await withLanguages(given, values.languages, logger);
  const corpus = new EncodedCorpus(values.tempdir);
  try {
    await corpus.append(files, vocabularies);
    requireUsable(corpus, files.paths, logger);
    const aligner = await trainAligner(corpus, vocabularies, values, logger);
    if (alignments) {
      await write(alignments, alignmentLines(corpus, aligner));
      logger.info(`Wrote the alignments to ${alignments}`);
    }
    if (!output) return;
    const lexicon = await countLinks(corpus, aligner);
    const binary = (): Buffer =>
      formatBinary(pruned(lexicon, vocabularies[0].size, values.first, values.best), vocabularies);
    await write(output, isBinaryName(output) ? [binary()] : formatText(lexicon, vocabularies));
    logger.info(`Wrote the shortlist to ${output}`);
  } finally {
    corpus.close();
  }
}
