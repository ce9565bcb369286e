// The folders that hold one of Marian's files. Each only chooses the file, which then finds its vocabularies.
import { join } from 'node:path';
import { someOf } from '../../../common/errors.js';
import { FIREFOX_MODEL, hasFirefoxFiles, namesLike } from '../bergamot/firefox-folder.js';
import { decoderPath } from '../decoder-config.js';
import type { FolderFormat } from '../format.js';
import { onlyOne } from './candidates.js';
import { DECODER_CONFIG, openMarianFile, readFolderConfig } from './open-file.js';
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

export const marianFolder: FolderFormat = {
  description: `an OPUS-MT or Marian model (${DECODER_CONFIG})`,
  recognizes: (names) => names.includes(DECODER_CONFIG),
  read: async (folder) => openMarianFile(namedModel(folder)),
};

export const trainingFolder: FolderFormat = {
  description: `what training leaves (model.npz and ${decoderPath('model.npz')})`,
  recognizes: (names) => names.some((name) => name.endsWith(OWN_CONFIG)),
  async read(folder, names) {
    const models = names.filter((name) => names.includes(decoderPath(name)));
    return openMarianFile(onlyOne(folder, models, 'model', `beside its *${OWN_CONFIG}`));
  },
};

export const firefoxFolder: FolderFormat = {
  description: 'a Firefox model (model.*.bin and vocab.*.spm)',
  recognizes: hasFirefoxFiles,
  read: async (folder, names) =>
    openMarianFile(onlyOne(folder, namesLike(FIREFOX_MODEL, names), 'model', 'model.*.bin')),
};

export const opusFolder: FolderFormat = {
  description: `an OPUS-MT model without its ${DECODER_CONFIG} (*.npz, source.spm and target.spm)`,
  recognizes: hasSegmenters,
  async read(folder, names) {
    const models = names.filter((name) => name.endsWith('.npz'));
    return openMarianFile(onlyOne(folder, models, 'model', '*.npz'));
  },
};
