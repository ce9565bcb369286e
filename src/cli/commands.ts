// The commands. The help loads this file too, so each command imports its code only when it runs.
import type { Logger } from 'pino';
import { shortlistMakingOptions } from '../alignment/options.js';
import { filesNamedBy, STANDARD_INPUT, STANDARD_OUTPUT } from '../config/named-files.js';
import type { Declarations } from '../config/option.js';
import type { Raw, Resolved } from '../config/resolve.js';
import type { UnsupportedOptions } from '../config/unsupported.js';
import { evaluationOptions, ownEvaluationOptions } from '../evaluation/options.js';
import { exportOptions, ownExportOptions } from '../export/options.js';
import type { FileUse } from '../io/file-uses.js';
import { requireWritable } from '../io/files.js';
import * as marian from '../marian/unsupported.js';
import { averagingOptions } from '../models/options.js';
import { architectureOptions } from '../models/transformer/options.js';
import { servedOptions, serverOptions, servingOptions } from '../server/options.js';
import { trainingSections } from '../training/options/all.js';
import {
  ownScoringOptions,
  ownTranslationOptions,
  scoringOptions,
  translationOptions,
} from '../translation/options.js';
import type { EvaluateDeclarations } from './evaluate.js';
import {
  dumpOptions,
  loggingOptions,
  outputOptions,
  reportOptions,
  signalOptions,
  validLogOptions,
  vocabOptions,
} from './options.js';
import { writeLines, writeText } from './output.js';
import type { TrainDeclarations } from './train.js';
import type { TranslateDeclarations } from './translate.js';

export interface Command<D extends Declarations = Declarations> {
  summary: string;
  usage: string;
  /** Its options, under the headings of the help. */
  sections: Record<string, Declarations>;
  unsupported?: UnsupportedOptions;
  /** The list option that takes the arguments which follow no flag. */
  positional?: string;
  /** Adds to the flags before they are resolved. */
  complete?(flags: Raw): Promise<Raw>;
  /** All that it reads and writes, but for its logs. They are checked before any of it is touched. */
  files(options: Resolved<D>): FileUse[] | Promise<FileUse[]>;
  /** Returns the exit status, if that is not 0. */
  run(options: Resolved<D>, logger: Logger): Promise<number | void>;
}

const train: Command<TrainDeclarations> = {
  summary: 'Train a model, or resume one',
  usage: '-c config.yml [options]',
  sections: {
    ...trainingSections,
    'Command line': { ...loggingOptions, ...validLogOptions, ...dumpOptions, ...signalOptions },
  },
  unsupported: marian.unsupportedInTraining,
  complete: async (flags) =>
    (await import('../training/checkpoint/saved-options.js')).withSavedConfig(flags),
  files: async ({ values, configs }) =>
    (await import('../training/file-uses.js')).filesOfRun(values, configs),
  run: async (options, logger) => (await import('./train.js')).runTraining(options, logger),
};

/** The files of a command that reads all that its options name, and writes `output`. */
function filesWithOutput(
  declarations: Declarations,
  { values, configs }: { values: Raw; configs: string[] },
  contents: FileUse['contents'],
): FileUse[] {
  return filesNamedBy(
    { ...outputOptions, ...declarations },
    { ...values, config: configs },
    { output: { access: 'write', contents } },
  );
}

async function partsOf(models: string[]): Promise<FileUse[]> {
  return (await import('../models/formats/open.js')).partsOfModels(models);
}

/** The sections of a command that uses a model, whose architecture options are seldom needed. */
function usingSections(own: Declarations): Command['sections'] {
  return {
    Options: { ...outputOptions, ...own },
    'Model, if its file does not say': architectureOptions,
    'Command line': { ...loggingOptions, ...dumpOptions },
  };
}

const translate: Command<TranslateDeclarations> = {
  summary: 'Translate text, one line for each line',
  usage: '-c model.npz.decoder.yml [options] < input',
  sections: usingSections(ownTranslationOptions),
  unsupported: marian.unsupportedInTranslation,
  files: async (options) => [
    ...filesWithOutput(translationOptions, options, 'text'),
    ...(await partsOf(options.values.models)),
  ],
  run: async (options, logger) => (await import('./translate.js')).runTranslation(options, logger),
};

const serve: Command<typeof servingOptions> = {
  summary: 'Translate for clients, by HTTP and WebSocket',
  usage: '-c model.npz.decoder.yml --port 8080 [options]',
  sections: { Server: serverOptions, ...usingSections(servedOptions), Options: servedOptions },
  unsupported: { ...marian.unsupportedInTranslation, ...marian.unsupportedInServing },
  files: async ({ values, configs }) => [
    ...filesNamedBy(servingOptions, { ...values, config: configs }, {}),
    ...(await partsOf(values.models)),
  ],
  run: async (options, logger) => (await import('./serve.js')).runServer(options, logger),
};

const score: Command<typeof scoringOptions & typeof outputOptions> = {
  summary: 'Print the log-probability of each target sentence',
  usage: '-m model.npz -v VOCAB VOCAB -t SOURCE TARGET [options]',
  sections: usingSections(ownScoringOptions),
  unsupported: marian.unsupportedInScoring,
  files: async (options) => [
    ...filesWithOutput(scoringOptions, options, 'text'),
    ...(await partsOf([options.values.model])),
    ...(options.values['train-sets'].length === 0 ? [STANDARD_INPUT] : []),
  ],
  async run(options, logger) {
    const scoring = await import('../translation/score.js');
    await writeLines(scoring.score(options, logger), options.values.output);
  },
};

const evaluate: Command<EvaluateDeclarations> = {
  summary: "Print a model's BLEU and chrF on a test set, or compare models",
  usage: '-m MODEL [MODEL...] -t SOURCE REFERENCE [REFERENCE...] [options]',
  sections: usingSections(ownEvaluationOptions),
  unsupported: marian.unsupportedInTranslation,
  async files({ values, configs }) {
    const written = { access: 'write', contents: 'text' } as const;
    const named = filesNamedBy(
      { ...outputOptions, ...evaluationOptions },
      { ...values, config: configs },
      { output: written, translations: written },
    );
    return [...named, ...(await partsOf(values.models))];
  },
  run: async (options, logger) => (await import('./evaluate.js')).runEvaluation(options, logger),
};

const exportCommand: Command<typeof exportOptions> = {
  summary: 'Write a model for transformers, transformers.js, Firefox or Marian',
  usage: '-m MODEL --to FORMAT -o FOLDER',
  sections: usingSections(ownExportOptions),
  unsupported: marian.unsupportedInTranslation,
  files: async ({ values, configs }) => [
    ...filesNamedBy(exportOptions, { ...values, config: configs }, { output: 'none' }),
    ...(await partsOf(values.models)),
  ],
  run: async (options, logger) =>
    (await import('../export/export.js')).exportModel(options, logger),
};

const shortlist: Command<typeof shortlistMakingOptions> = {
  summary: 'Make a lexical shortlist, or word alignments, from a parallel corpus',
  usage: '-m MODEL -t SOURCE TARGET -o lex.s2t.gz [--alignments FILE]',
  sections: {
    Options: shortlistMakingOptions,
    'Command line': { ...loggingOptions, ...dumpOptions },
  },
  files: async ({ values, configs }) => [
    ...filesNamedBy(
      shortlistMakingOptions,
      { ...values, config: configs },
      {
        output: { access: 'write', contents: 'shortlist' },
        alignments: { access: 'write', contents: 'text' },
        tempdir: 'none',
      },
    ),
    ...(await partsOf(values.models)),
    ...(values['train-sets'].length === 0 ? [STANDARD_INPUT] : []),
  ],
  run: async (options, logger) => (await import('./shortlist.js')).runShortlist(options, logger),
};

const vocab: Command<typeof vocabOptions> = {
  summary: 'Make a vocabulary of the words in a text',
  usage: '[options] < text > vocab.yml',
  sections: { Options: vocabOptions },
  files: () => [STANDARD_INPUT, STANDARD_OUTPUT],
  async run({ values }) {
    const { collectWords } = await import('../data/create-vocabulary.js');
    const { formatVocabulary } = await import('../data/vocabulary-formats.js');
    const { readLineGroups } = await import('../io/lines.js');
    const words = await collectWords(readLineGroups('stdin'), values['max-size']);
    await writeText([formatVocabulary(words)]);
  },
};

const average: Command<typeof averagingOptions> = {
  summary: 'Average the weights of several checkpoints of a model',
  usage: '-m MODEL... -o average.npz',
  sections: { Options: averagingOptions },
  files: async (options) => [
    ...filesWithOutput(averagingOptions, options, 'model'),
    ...(await partsOf(options.values.model)),
  ],
  run: async ({ values }) => (await import('../export/average.js')).averageModels(values),
};

const report: Command<typeof reportOptions> = {
  summary: 'Write an HTML page that compares runs',
  usage: 'LOG... [-o report.html]',
  sections: { Options: reportOptions },
  positional: 'logs',
  files: (options) => filesWithOutput(reportOptions, options, 'page'),
  async run({ values: { logs, output } }, logger) {
    if (!['stdout', '-'].includes(output)) requireWritable(output, 'report');
    const { reportOn } = await import('../report/report.js');
    await writeLines(reportOn(logs, logger), output);
    logger.info(`Wrote the report to ${output}`);
  },
};

const doctor: Command = {
  summary: 'List the devices and backends, and how to get those that are missing',
  usage: '',
  sections: {},
  files: () => [],
  run: async () => writeText((await import('./doctor.js')).diagnose()),
};

export const commands = new Map<string, Command>(
  Object.entries({
    train,
    translate,
    serve,
    score,
    evaluate,
    export: exportCommand,
    shortlist,
    vocab,
    average,
    report,
    doctor,
  }),
);

export function declarationsOf({ sections }: Command): Declarations {
  return Object.assign({}, ...Object.values(sections));
}
