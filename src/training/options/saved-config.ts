// model.npz.yml belongs to the model beside it, wherever the two have been copied, moved or renamed to.
import { existsSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { readConfigFile } from '../../config/config-file.js';
import { type AdaptedConfig, type Declarations, parseBoolean } from '../../config/option.js';
import { mapPaths, type Raw } from '../../config/resolve.js';
import { isSealed } from '../../io/checksum.js';
import { isSameFile, realPathOf } from '../../io/file-uses.js';
import { readFileWith } from '../../io/small-files.js';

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

/** Format 1 did not anchor its paths. The folder above an absolute path that has a saved config of this name with that same path in it. */
function originalFolder(path: string, option: string, configName: string): string | undefined {
  for (let folder = resolve(path); folder !== dirname(folder);) {
    folder = dirname(folder);
    const config = join(folder, configName);
    if (existsSync(config) && [readConfigFile(config)[option]].flat().includes(path)) return folder;
  }
  return undefined;
}

/** For saving: each output in the model's folder begins as the model's path does, so that it can follow it. */
export function anchoredAtModel(declarations: Declarations, config: Raw): Raw {
  const folder = dirname(String(config.model ?? declarations.model.default));
  return mapPaths(config, OUTPUTS, (path) => {
    const rest = within(folder, path);
    return rest === undefined ? path : join(folder, rest);
  });
}

/** Where a path of a saved config lies now that its model is in the folder `to`, if it lay in the old one. */
function placeIn(to: string, path: string, option: string, savedModel: string): string | undefined {
  const from =
    isAbsolute(path) && !isAbsolute(savedModel)
      ? originalFolder(path, option, `${basename(savedModel)}.yml`)
      : dirname(savedModel);
  const rest = from && within(from, path);
  if (rest === undefined) return undefined;
  // It is in its place already, unless the copy lies above the original.
  if (within(to, path) !== undefined && within(from!, realPathOf(to)) !== undefined) return path;
  // Nothing makes a log's folder.
  const isFlattened = option.endsWith('log') && !existsSync(dirname(join(to, rest)));
  const place = join(to, isFlattened ? basename(rest) : rest);
  // A word without a slash would be looked for on the PATH.
  return option === 'valid-script-path' ? resolve(place) : place;
}

/**
 * A saved config, for the model that is now trained. Outputs in the old folder move with the model, and
 * so do inputs that are found in the new one. The original keeps its other outputs to itself.
 */
export function followModel(
  declarations: Declarations,
  config: Raw,
  file: string,
  flags: Raw,
): AdaptedConfig | undefined {
  const beside = modelOfSavedConfig(file);
  // With relative-paths, its paths follow it already.
  const isRelative = flags['relative-paths'] ?? parseBoolean(config['relative-paths']);
  if (beside === undefined || isRelative) return undefined;
  const savedModel = String(config.model ?? declarations.model.default);
  const isRetargeted =
    basename(savedModel) !== basename(beside) && !readFileWith(file, 'config file', isSealed);
  // The user has edited it to name another model.
  if (isRetargeted && flags.model === undefined) return undefined;
  const model = String(flags.model ?? beside);
  const isCopy = existsSync(savedModel) && !isSameFile(savedModel, beside);
  const notes: string[] = [];

  const paths = Object.keys(declarations).filter(
    (name) => declarations[name].isPath && name !== 'model',
  );
  const followed = mapPaths(config, [...paths, ...OUTPUTS], (path, option) => {
    const isOutput = OUTPUTS.includes(option);
    const place = placeIn(dirname(isOutput ? model : beside), path, option, savedModel);
    const isLeftBehind = place === undefined && isCopy && isOutput && option !== 'tempdir';
    if (isLeftBehind) notes.push(`No effect from ${option} in ${file}: ${path} is ${savedModel}'s`);
    if (place === undefined || !(isOutput || existsSync(place))) return isLeftBehind ? '' : path;
    if (place !== path)
      notes.push(`${file} was saved in another folder, so "${option}" is ${place}, not ${path}`);
    return place;
  });
  if (realPathOf(savedModel) !== realPathOf(beside)) {
    followed.model = beside;
    if (flags.model === undefined) notes.push(`${file} belongs to ${beside}, not ${savedModel}`);
  }
  // A run that was saved over its pretrained model resumes from it.
  if (!flags['no-reload'] && config['pretrained-model'] === savedModel)
    delete followed['pretrained-model'];
  // Adam's betas are no epsilon for Adagrad.
  if (flags.optimizer && flags.optimizer !== (config.optimizer ?? declarations.optimizer.default))
    delete followed['optimizer-params'];
  return { config: followed, notes };
}
