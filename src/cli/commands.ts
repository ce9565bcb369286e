import type { Logger } from 'pino';
import { Trainer } from '../api/trainer.js';
import { filesNamedBy, STANDARD_INPUT, STANDARD_OUTPUT } from '../config/named-files.js';
import { choice, count, type Declarations, list, path } from '../config/option.js';
import { pickOptions, type Raw, type Resolved } from '../config/resolve.js';
import type { UnsupportedOptions } from '../config/unsupported.js';
import { collectWords } from '../data/create-vocabulary.js';
import { formatVocabulary } from '../data/vocabulary-formats.js';
import type { FileUse } from '../io/file-uses.js';
import { requireWritable } from '../io/files.js';
import { readLineGroups } from '../io/lines.js';
import { averageModels } from '../models/average.js';
import { averagingOptions } from '../models/options.js';
import { architectureOptions } from '../models/transformer/options.js';
import { reportOn } from '../report/report.js';
import { filesOfRun } from '../training/file-uses.js';
import { trainingOptions, trainingSections, withSavedConfig } from '../training/options/all.js';
import { scoringOptions, translationOptions } from '../translation/options.js';
import { score } from '../translation/score.js';
import { translate } from '../translation/translate.js';
import { diagnose } from './doctor.js';
import { loggingOptions, validLogOptions } from './logging.js';
import { outputOptions, writeLines, writeText } from './output.js';
import { withProgressBar } from './progress-bar.js';
import { signalOptions, untilSignal } from './signals.js';
import { catchingStrayErrors } from './stray-errors.js';
import * as marian from '../marian/unsupported.js';

export type Sections = Record<string, Declarations>;

export interface Command<D extends Declarations = Declarations> {
  summary: string;
  usage: string;
  /** Its options, under the headings of the help. */
  sections: Sections;
  unsupported?: UnsupportedOptions;
  /** The list option that takes the arguments which follow no flag. */
  positional?: string;
  /** Adds to the flags before they are resolved. */
  complete?(flags: Raw): Raw;
  /** All that it reads and writes, but for its logs. They are checked before any of it is touched. */
  files(options: Resolved<D>): FileUse[];
  /** Returns the exit status, if that is not 0. */
  run(options: Resolved<D>, logger: Logger): Promise<number | void>;
}

const dumpOptions = {
  'dump-config': choice(
    ['', 'false', 'full', 'minimal', 'expand'],
    '',
    'Print the options as YAML and exit: all of them (full), or only those given',
    { implicit: 'full' },
  ),
};

const train: Command<typeof trainingOptions & typeof loggingOptions & typeof signalOptions> = {
  summary: 'Train a model, or resume one',
  usage: '-c config.yml [options]',
  sections: {
    ...trainingSections,
    'Command line': { ...loggingOptions, ...validLogOptions, ...dumpOptions, ...signalOptions },
  },
  unsupported: marian.unsupportedInTraining,
  complete: withSavedConfig,
  files: ({ values, configs }) => filesOfRun(values, configs),
  async run({ given, values }, logger) {
    // The config files and presets have been laid out already.
    const trainer = new Trainer(
      { ...pickOptions(trainingOptions, given), config: [], task: undefined },
      { logger },
    );
    return untilSignal(values, logger, (signal) =>
      catchingStrayErrors(logger, signal, (stopping) =>
        withProgressBar(trainer, values, stopping, () => trainer.train({ signal: stopping })),
      ),
    );
  },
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

/** The sections of a command that uses a model, whose architecture options are seldom needed. */
function usingSections(options: Declarations): Sections {
  const own = Object.entries(options).filter(([name]) => !(name in architectureOptions));
  return {
    Options: { ...outputOptions, ...Object.fromEntries(own) },
    'Model, if its file does not say': architectureOptions,
    'Command line': { ...loggingOptions, ...dumpOptions },
  };
}

const translateCommand: Command<typeof translationOptions & typeof outputOptions> = {
  summary: 'Translate text, one line for each line',
  usage: '-c model.npz.decoder.yml [options] < input',
  sections: usingSections(translationOptions),
  unsupported: marian.unsupportedInTranslation,
  files: (options) => filesWithOutput(translationOptions, options, 'text'),
  run: (options, logger) => writeLines(translate(options, logger), options.values.output),
};

const scoreCommand: Command<typeof scoringOptions & typeof outputOptions> = {
  summary: 'Print the log-probability of each target sentence',
  usage: '-m model.npz -v VOCAB VOCAB -t SOURCE TARGET [options]',
  sections: usingSections(scoringOptions),
  unsupported: marian.unsupportedInScoring,
  files: (options) => [
    ...filesWithOutput(scoringOptions, options, 'text'),
    ...(options.values['train-sets'].length === 0 ? [STANDARD_INPUT] : []),
  ],
  run: (options, logger) => writeLines(score(options, logger), options.values.output),
};

const vocabOptions = {
  'max-size': count(0, 'Keep this many entries, the most frequent. 0 keeps all', { alias: 'm' }),
};

const vocab: Command<typeof vocabOptions> = {
  summary: 'Make a vocabulary of the words in a text',
  usage: '[options] < text > vocab.yml',
  sections: { Options: vocabOptions },
  files: () => [STANDARD_INPUT, STANDARD_OUTPUT],
  async run({ values }) {
    const words = await collectWords(readLineGroups('stdin'), values['max-size']);
    await writeText([formatVocabulary(words)]);
  },
};

const average: Command<typeof averagingOptions> = {
  summary: 'Average the weights of several checkpoints of a model',
  usage: '-m MODEL... -o average.npz',
  sections: { Options: averagingOptions },
  files: (options) => filesWithOutput(averagingOptions, options, 'model'),
  run: ({ values }) => averageModels(values),
};

const reportOptions = {
  logs: list(path('', "Logs of training: plain, JSON or Marian's, gzipped or not")),
  output: { ...outputOptions.output, default: 'report.html' },
};

const report: Command<typeof reportOptions> = {
  summary: 'Write an HTML page that compares runs',
  usage: 'LOG... [-o report.html]',
  sections: { Options: reportOptions },
  positional: 'logs',
  files: (options) => filesWithOutput(reportOptions, options, 'page'),
  async run({ values: { logs, output } }, logger) {
    if (!['stdout', '-'].includes(output)) requireWritable(output, 'report');
    await writeLines(reportOn(logs, logger), output);
    logger.info(`Wrote the report to ${output}`);
  },
};

const doctor: Command = {
  summary: 'List the devices and backends, and how to get those that are missing',
  usage: '',
  sections: {},
  files: () => [],
  run: () => writeText(diagnose()),
};

export const commands = new Map<string, Command>(
  Object.entries({
    train,
    translate: translateCommand,
    score: scoreCommand,
    vocab,
    average,
    report,
    doctor,
  }),
);

export function declarationsOf({ sections }: Command): Declarations {
  return Object.assign({}, ...Object.values(sections));
}
