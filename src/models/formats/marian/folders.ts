// The folders that hold one of Marian's files. Each only chooses the file, which then finds its vocabularies.
import { join } from 'node:path';
import { someOf } from '../../../common/errors.js';
import { FIREFOX_MODEL, hasFirefoxFiles, namesLike } from '../bergamot/firefox-folder.js';
import { decoderPath } from '../decoder-config.js';
import type { FolderFormat } from '../format.js';
import { onlyOne } from './candidates.js';
import { DECODER_CONFIG, filesBeside, openMarianFile, readFolderConfig } from './open-file.js';
import { hasSegmenters } from './opus-folder.js';

const OWN_CONFIG = decoderPath('');

function namedModel(folder: string): string {
  const { models } = readFolderConfig(folder);
  if (models.length === 1) return models[0];
  const config = join(folder, DECODER_CONFIG);
  throw new Error(
    models.length === 0
      ? `${config} names no model. Give the model's own path, as with -m`
      : `${config} names more than one model: ${someOf(models)}. Give one file's own path, as with -m, or that config with -c`,
  );
}

function choosing(
  choose: (folder: string, names: string[]) => string,
): Pick<FolderFormat, 'parts' | 'read'> {
  return {
    parts(folder, names) {
      const model = choose(folder, names);
      return [model, ...filesBeside(model, folder)];
    },
    read: async (folder, names) => openMarianFile(choose(folder, names), folder),
  };
}

export const marianFolder: FolderFormat = {
  description: `an OPUS-MT or Marian model (${DECODER_CONFIG})`,
  recognizes: (names) => names.includes(DECODER_CONFIG),
  ...choosing(namedModel),
};

export const trainingFolder: FolderFormat = {
  description: `what training leaves (model.npz and ${decoderPath('model.npz')})`,
  recognizes: (names) =>
    names.some((name) => name.endsWith(OWN_CONFIG)) &&
    // A Firefox folder stays one when a fine-tuned model is saved in it.
    !names.some((name) => FIREFOX_MODEL.test(name) && name.includes('.intgemm')),
  ...choosing((folder, names) => {
    const models = names.filter((name) => names.includes(decoderPath(name)));
    return onlyOne(folder, models, 'model', `beside its *${OWN_CONFIG}`);
  }),
};

export const firefoxFolder: FolderFormat = {
  description: 'a Firefox model (model.*.bin and vocab.*.spm)',
  recognizes: hasFirefoxFiles,
  ...choosing((folder, names) =>
    onlyOne(folder, namesLike(FIREFOX_MODEL, names), 'model', 'model.*.bin'),
  ),
};

export const opusFolder: FolderFormat = {
  description: `an OPUS-MT model without its ${DECODER_CONFIG} (*.npz, source.spm and target.spm)`,
  recognizes: hasSegmenters,
  ...choosing((folder, names) => {
    const models = names.filter((name) => name.endsWith('.npz'));
    return onlyOne(folder, models, 'model', '*.npz');
  }),
};
