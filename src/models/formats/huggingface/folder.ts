import { join } from 'node:path';
import type { FolderFormat } from '../format.js';
import { FILES } from './names.js';

export const huggingFaceFolder: FolderFormat = {
  description: `a Hugging Face MarianMT model (${FILES.config} and ${FILES.weights})`,
  recognizes: (names) =>
    [FILES.weights, FILES.shards, FILES.pickle].some((name) => names.includes(name)) ||
    // Its weights are missing, unless the folder has Marian's.
    (names.includes(FILES.config) && !names.some((name) => /\.(npz|bin)(\.gz)?$/.test(name))),
  parts: (folder, names) =>
    names
      .filter((name) => Object.values(FILES).flat().includes(name) || name.endsWith('.safetensors'))
      .map((name) => join(folder, name)),
  read: async (folder, names) => (await import('./read.js')).readHuggingFace(folder, names),
};
