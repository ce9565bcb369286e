import type { Logger } from 'pino';
import { count, type Declarations } from '../config/option.js';
import { pickOptions, type Resolved } from '../config/resolve.js';
import { collectWords, formatVocabulary } from '../data/vocabulary-files.js';
import { readLineGroups } from '../io/lines.js';
import { trainingOptions, trainingSections } from '../training/options.js';
import { Trainer } from '../training/trainer.js';
import { score, scoringOptions } from '../translation/score.js';
import { translate, translationOptions } from '../translation/translate.js';
import type { Sections } from './flags.js';
import { outputOptions, writeLines } from './output.js';

export interface Command<D extends Declarations = Declarations> {
  summary: string;
  usage: string;
  sections: Sections;
  run(options: Resolved<D>, logger: Logger): Promise<void>;
}

const train: Command<typeof trainingOptions> = {
  summary: 'Train a model, or resume one',
  usage: '-c config.yml [options]',
  sections: trainingSections,
  async run({ given }, logger) {
    // The config files have been read already.
    await new Trainer({ ...pickOptions(trainingOptions, given), config: [] }, { logger }).train();
  },
};

const translateCommand: Command<typeof translationOptions & typeof outputOptions> = {
  summary: 'Translate text, one line for each line',
  usage: '-c model.npz.decoder.yml [options] < input',
  sections: { Options: { ...outputOptions, ...translationOptions } },
  run: (options, logger) => writeLines(translate(options, logger), options.values.output),
};

const scoreCommand: Command<typeof scoringOptions & typeof outputOptions> = {
  summary: 'Print the log-probability of each target sentence',
  usage: '-m model.npz -v VOCAB VOCAB -t SOURCE TARGET [options]',
  sections: { Options: { ...outputOptions, ...scoringOptions } },
  run: (options, logger) => writeLines(score(options, logger), options.values.output),
};

const vocabOptions = {
  'max-size': count(0, 'Keep this many entries, the most frequent. 0 keeps all', { alias: 'm' }),
};

const vocab: Command<typeof vocabOptions> = {
  summary: 'Make a vocabulary of the words in a text',
  usage: '[options] < text > vocab.yml',
  sections: { Options: vocabOptions },
  async run({ values }) {
    const words = await collectWords(readLineGroups('stdin'), values['max-size']);
    process.stdout.write(formatVocabulary(words));
  },
};

export const commands = new Map<string, Command>(
  Object.entries({ train, translate: translateCommand, score: scoreCommand, vocab }),
);
