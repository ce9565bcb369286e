import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { crc32 } from 'node:zlib';
import type { Logger } from 'pino';
import { durationOf } from '../config/duration.js';
import { pickOptions } from '../config/resolve.js';
import type { BatchSize } from '../data/batching.js';
import { crop, encodeRow } from '../data/examples.js';
import { type CorpusFiles, corpusFiles, readRows } from '../data/rows.js';
import { UnknownWords } from '../data/unknown-words.js';
import type { Vocabulary } from '../data/vocabulary.js';
import { PLACEHOLDER } from '../io/file-uses.js';
import { replaceFile, withTemporaryFolder } from '../io/files.js';
import { COST_TYPES, costAs, type CostTotals, type CostType, totalsOf } from '../models/cost.js';
import { scoreExamples } from '../translation/inference.js';
import type { EncodedLine } from '../translation/line-by-line.js';
import { type SearchOptions, searchOptions } from '../translation/options.js';
import { findTranslations, type Translation } from '../translation/translate-lines.js';
import { bleu } from './bleu.js';
import type { Measurement } from './measurement.js';
import { builtInMetrics, type Metric, TEXT_METRICS, type ValidationOptions } from './options.js';
import { bleuMetric, chrfMetric, corpusScore } from './text-metrics.js';
import { splitOnWhitespace, type Tokenization, tokenizationFor } from './tokenize.js';

type Options = ValidationOptions &
  SearchOptions & {
    model: string;
    vocabs: string[];
    tsv: boolean;
    tempdir: string;
    'valid-freq': string;
    'right-left': boolean;
  };

type ValidationExample = EncodedLine & { reference: string };
type Translated = Pick<Translation, 'words' | 'text'>;

/** The model under validation. */
export interface Candidate {
  /** The queries are those of the kind of model. */
  ask<Query, Answer>(queries: Query[]): Promise<Answer[]>;
  /** Cuts the validation short. */
  signal: AbortSignal;
  /** What {E}, {U}, {B} and {T} stand for in the name of the file of translations. */
  counts: Record<string, number>;
  /** Writes the model where a `valid-script` expects it. */
  saveForScript(): Promise<void>;
  /** Runs `valid-script-path` with its arguments, followed by these files. */
  runScript(metric: string, files: string[]): Promise<Measurement>;
}

export function isCost(metric: string): metric is CostType {
  return (COST_TYPES as readonly string[]).includes(metric);
}

export function translates(metric: string): boolean {
  return (TEXT_METRICS as readonly string[]).includes(metric);
}

/** The validation corpus, if there is one, after checking that each metric has what it needs. */
export function validationFiles(
  options: Options,
  sides: number,
  isTsv: boolean,
): CorpusFiles | undefined {
  const { 'valid-sets': paths, 'valid-script-path': script } = options;
  const metrics = builtInMetrics(options);
  if (metrics.includes('valid-script') && !script)
    throw new Error('The metric valid-script needs "valid-script-path"');
  if (paths.length === 0) return undefined;
  if (metrics.includes('translation') && !script && !options['valid-translation-output']) {
    throw new Error(
      'The metric translation needs "valid-script-path" or "valid-translation-output"',
    );
  }
  if (sides === 1 && metrics.some(translates)) {
    throw new Error(
      `A language model does not translate, so it has no ${metrics.find(translates)}`,
    );
  }
  return corpusFiles('valid-sets', paths, sides, { tsv: isTsv && paths.length === 1 });
}

/** The corpus is read before training, so that a fault in it does not show hours in. */
async function readExamples(
  files: CorpusFiles,
  vocabularies: Vocabulary[],
  options: Options,
  logger: Logger,
): Promise<ValidationExample[]> {
  const examples: ValidationExample[] = [];
  const maxLength = options['valid-max-length'];
  for await (const rows of readRows(files)) {
    for (const row of rows) {
      const example = encodeRow(row, { files, vocabularies });
      const cropped = crop(example, maxLength, options['right-left']);
      const location = `${files.paths.join(' and ')}, line ${row.line + 1}`;
      if (cropped !== example)
        logger.warn(`${location}: cut to valid-max-length, ${maxLength} tokens`);
      examples.push({ ...cropped, location, reference: row.texts.at(-1)! });
    }
  }
  if (examples.length === 0) throw new Error(`The validation file ${files.paths[0]} is empty`);
  const words = new UnknownWords(vocabularies, options.vocabs);
  words.count(examples);
  words.report('the validation corpus', logger);
  return examples;
}

/** The metrics that a kind of model has built in. */
export interface BuiltInMetrics {
  /** Those that are measured. */
  readonly metrics: string[];
  /** Nothing, if a metric has no known direction, and so no best value. */
  lowerIsBetter(metric: string): boolean | undefined;
  /** A checksum of all but the model that decides the metric's values. */
  basisOf(metric: string): number;
  splitsUnspacedText?(metric: string): boolean;
  measure(candidate: Candidate): AsyncIterable<Measurement>;
}

/** Measures a model on the validation corpus. */
export class Validators implements BuiltInMetrics {
  readonly lowerIsBetter = isCost;
  /** The metrics that can be measured: without a corpus, only a script's. */
  readonly metrics: Metric[];
  private readonly batchSize: BatchSize;

  static async open(
    files: CorpusFiles | undefined,
    vocabularies: Vocabulary[],
    options: Options,
    logger: Logger,
  ): Promise<Validators> {
    const examples = files ? await readExamples(files, vocabularies, options, logger) : [];
    return new Validators(examples, vocabularies, options);
  }

  private constructor(
    private readonly examples: ValidationExample[],
    private readonly vocabularies: Vocabulary[],
    private readonly options: Options,
  ) {
    const isWanted = durationOf(options['valid-freq']).amount > 0;
    this.metrics = [...new Set(builtInMetrics(options))].filter(
      (metric) => isWanted && (examples.length > 0 || metric === 'valid-script'),
    );
    this.batchSize = { 'mini-batch': options['valid-mini-batch'], 'mini-batch-words': 0 };
  }

  basisOf(metric: string): number {
    const { options, examples } = this;
    const runsScript = metric === 'valid-script' || metric === 'translation';
    const command = [options['valid-script-path'], ...options['valid-script-args']];
    // So that a run can be moved together with its script's files.
    const fromModel = (word: string): string =>
      existsSync(word) || word.includes('/') ? relative(dirname(options.model), word) : word;
    const basis = {
      corpus: metric !== 'valid-script' && examples.map(({ sides }) => sides),
      references:
        translates(metric) && examples.map(({ reference }) => splitOnWhitespace(reference)),
      search: translates(metric) && Object.entries(pickOptions(searchOptions, options)).toSorted(),
      script: runsScript && command.flatMap(splitOnWhitespace).map(fromModel),
      // Stored checksums have no such field, and stay valid for text with spaces between words.
      ...(this.splitsUnspacedText(metric) && { tokenization: this.tokenizationOf(metric) }),
    };
    return crc32(JSON.stringify(basis));
  }

  /** The corpus is scored once and translated once, however many metrics need each. */
  async *measure(candidate: Candidate): AsyncGenerator<Measurement> {
    let totals: CostTotals | undefined;
    let translations: Translated[] | undefined;
    for (const metric of this.metrics) {
      if (isCost(metric)) {
        totals ??= totalsOf(await scoreExamples(candidate.ask, this.examples, this.batchSize));
        yield { metric, value: costAs(metric, totals) };
      } else if (metric === 'valid-script') {
        await candidate.saveForScript();
        yield await candidate.runScript(metric, []);
      } else {
        translations ??= await this.translate(candidate);
        yield metric === 'translation'
          ? await this.scoreByScript(translations, candidate)
          : { metric, value: this.compare(metric, translations) };
      }
    }
  }

  private async translate(candidate: Candidate): Promise<Translated[]> {
    const model = { ask: candidate.ask, vocabularies: this.vocabularies };
    const options = { ...this.options, ...this.batchSize };
    const results = await findTranslations(this.examples, model, options);
    // A model that has diverged gets a bad score, and the run goes on.
    const translations = results.map((result) =>
      result instanceof Error ? { words: [], text: '' } : result[0],
    );
    const file = this.outputFile(candidate);
    if (file) await this.write(file, translations);
    return translations;
  }

  private compare(metric: Metric, translations: Translated[]): number {
    const references = this.examples.map(({ reference }) => reference);
    const target = this.vocabularies.at(-1)!;
    if (metric === 'bleu-segmented') {
      const tokens = (ids: number[]): string[] => ids.filter((id) => id !== target.end).map(String);
      return bleu(
        translations.map(({ words }) => tokens(words)),
        references.map((line) => tokens(target.encode(line))),
      );
    }
    const hypotheses = translations.map(({ text }) => text);
    const tokenization = this.tokenizationOf(metric);
    return corpusScore(
      tokenization ? bleuMetric(tokenization) : chrfMetric,
      hypotheses,
      references.map((line) => [line]),
    );
  }

  /** Whether the metric is a BLEU of a script without spaces, which format 1 measured in another way. */
  splitsUnspacedText(metric: string): boolean {
    return ['zh', 'char'].includes(this.tokenizationOf(metric) ?? '');
  }

  /** How the metric finds words, if it is a BLEU of text. */
  private tokenizationOf(metric: string): Tokenization | undefined {
    if (metric !== 'bleu' && metric !== 'bleu-detok') return undefined;
    if (metric === 'bleu' && !this.vocabularies.at(-1)!.isRaw) return 'none';
    return tokenizationFor(this.examples.map(({ reference }) => reference));
  }

  private async scoreByScript(
    translations: Translated[],
    candidate: Candidate,
  ): Promise<Measurement> {
    const metric = 'translation';
    const kept = this.outputFile(candidate);
    // As in Marian, the metric then only writes the translations.
    if (!this.options['valid-script-path']) return { metric, value: 0 };
    if (kept) return candidate.runScript(metric, [kept]);
    return withTemporaryFolder(this.options.tempdir, async (folder) => {
      await this.write(join(folder, 'translations'), translations);
      return candidate.runScript(metric, [join(folder, 'translations')]);
    });
  }

  private outputFile({ counts }: Candidate): string {
    const template = this.options['valid-translation-output'];
    return template.replaceAll(PLACEHOLDER, (_, letter: string) => String(counts[letter]));
  }

  private async write(file: string, translations: Translated[]): Promise<void> {
    await mkdir(dirname(file), { recursive: true });
    await replaceFile(file, translations.map(({ text }) => `${text}\n`).join(''));
  }
}
