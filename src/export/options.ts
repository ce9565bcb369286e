import { filterKeys } from '../common/records.js';
import { noEffectNotes } from '../config/idle.js';
import { type AdaptedConfig, choice, list, path } from '../config/option.js';
import { configOptions, type Raw } from '../config/resolve.js';
import { exporters } from '../models/formats/exporters.js';
import { architectureOptions } from '../models/transformer/options.js';
import { shortlistOptions } from '../shortlist/options.js';
import { ownTranslationOptions, readingOptions, searchOptions } from '../translation/options.js';

/** A config for translate says how to run the model too, which is for the other program to decide. */
function forExporting(config: Raw): AdaptedConfig {
  const isForRunning = (name: string): boolean =>
    name === 'output'
      ? !('to' in config)
      : name in ownTranslationOptions && !(name in ownExportOptions);
  const reason = 'only translate reads it';
  const idle = Object.keys(config)
    .filter(isForRunning)
    .map((name) => ({ name, reason }));
  return { config: filterKeys(config, (name) => !isForRunning(name)), notes: noEffectNotes(idle) };
}

export const ownExportOptions = {
  ...configOptions,
  models: list(
    path('', 'The model: a file, or a folder as it was published', {
      alias: 'm',
      adapt: forExporting,
    }),
  ),
  to: choice(['', ...Object.keys(exporters)], '', 'The format to write', { own: true }),
  output: path('', 'The folder to write, which must be new or empty', { alias: 'o' }),
  ...readingOptions,
  ...searchOptions,
  shortlist: {
    ...shortlistOptions.shortlist,
    help: 'For bergamot, the shortlist to include: FILE first best threshold, as for translate',
  },
};

export const exportOptions = { ...ownExportOptions, ...architectureOptions };
