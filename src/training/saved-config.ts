// model.npz.yml belongs to the model beside it, wherever the two have been copied, moved or renamed to.
import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { readConfigFile } from '../config/config-file.js';
import type { AdaptedConfig, Declarations } from '../config/option.js';
import type { Raw } from '../config/resolve.js';
import { isSealed } from '../io/checksum.js';
import { isSameFile, realPathOf } from '../io/file-uses.js';
import { readFileWith } from '../io/small-files.js';

/** The last two are in the configs that Marian saves. */
const OUTPUTS = ['valid-translation-output', 'tensorboard', 'tempdir', 'log', 'valid-log'];

/** The model that a config was saved with, unless it is the user's own. */
export function modelOfSavedConfig(file: string): string | undefined {
  if (!file.endsWith('.npz.yml') || !existsSync(file)) return undefined;
  const beside = file.slice(0, -'.yml'.length);
  if (!existsSync(beside) && !readFileWith(file, 'config file', isSealed)) return undefined;
  // A crash may have left it in the folder that a save is staged in.
  return /\.npz\.sav(ed|ing)$/.test(dirname(file))
    ? join(dirname(file), '..', basename(beside))
    : beside;
}

/** The path from `folder` to a file that lies in it. */
function within(folder: string, path: string): string | undefined {
  const rest = relative(realPathOf(folder), join(realPathOf(dirname(path)), basename(path)));
  return rest.split('/')[0] === '..' || isAbsolute(rest) ? undefined : rest;
}

/** The folder above an absolute path that has a saved config of this name with that same path in it. */
function originalFolder(path: string, option: string, configName: string): string | undefined {
  for (let folder = resolve(path); folder !== dirname(folder);) {
    folder = dirname(folder);
    const config = join(folder, configName);
    if (existsSync(config) && [readConfigFile(config)[option]].flat().includes(path)) return folder;
  }
  return undefined;
}

/**
 * A saved config, with the paths that lay in its run's folder moved to the folder of the model that is
 * now trained. An input moves only if it is there.
 */
export function followModel(
  declarations: Declarations,
  config: Raw,
  file: string,
  flags: Raw,
): AdaptedConfig | undefined {
  const beside = modelOfSavedConfig(file);
  if (beside === undefined) return undefined;
  const givenModel = flags.model as string | undefined;
  const savedModel = String(config.model ?? declarations.model.default);
  const notes: string[] = [];

  function moved(option: string, path: unknown): unknown {
    if (typeof path !== 'string' || path === '') return path;
    const isOutput = OUTPUTS.includes(option);
    const to = dirname((isOutput && givenModel) || beside!);
    const from =
      isAbsolute(path) && !isAbsolute(savedModel)
        ? originalFolder(path, option, `${basename(savedModel)}.yml`)
        : dirname(savedModel);
    if (from === undefined) return path;
    const rest = within(from, path);
    // It is in its place already, unless the copy lies above the original.
    const isInPlace = within(to, path) !== undefined && within(from, realPathOf(to)) !== undefined;
    if (rest === undefined || isInPlace || !(isOutput || existsSync(join(to, rest)))) return path;
    const here = join(to, rest);
    // A word without a slash would be looked for on the PATH.
    const result = option === 'valid-script-path' ? resolve(here) : here;
    notes.push(`${file} was saved in another folder, so "${option}" is ${result}, not ${path}`);
    return result;
  }

  const entries = Object.entries(config).map(([option, value]) => {
    const isPath = declarations[option]?.isPath || OUTPUTS.includes(option);
    if (!isPath || option === 'model') return [option, value];
    return [
      option,
      Array.isArray(value) ? value.map((path) => moved(option, path)) : moved(option, value),
    ];
  });
  const followed: Raw = { ...Object.fromEntries(entries), model: beside };
  // A run that was saved over its pretrained model resumes from it.
  if (!flags['no-reload'] && isSameFile(String(followed['pretrained-model']), givenModel ?? beside))
    delete followed['pretrained-model'];
  // Adam's betas are no epsilon for Adagrad.
  if (flags.optimizer && flags.optimizer !== (config.optimizer ?? declarations.optimizer.default))
    delete followed['optimizer-params'];
  return { config: followed, notes };
}
