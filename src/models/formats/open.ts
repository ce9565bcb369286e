// Opens whatever the option `models` or `pretrained-model` names.
import { readdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { ModelFile } from '../model-file.js';
import type { FolderFormat } from './format.js';
import { huggingFaceFolder } from './huggingface/folder.js';
import { firefoxFolder, marianFolder, opusFolder, trainingFolder } from './marian/folders.js';
import { openMarianFile } from './marian/open-file.js';

/** The first that recognises a folder reads it. */
const FOLDERS: FolderFormat[] = [
  marianFolder,
  huggingFaceFolder,
  trainingFolder,
  firefoxFolder,
  opusFolder,
];

export async function openModel(path: string): Promise<ModelFile> {
  if (/(\.safetensors|pytorch_model\.bin)$/.test(path))
    throw new Error(`${path} is only a part of a model. Give its folder, ${dirname(path)}`);
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return openMarianFile(path);
  const names = readdirSync(path).toSorted();
  const format = FOLDERS.find((each) => each.recognizes(names));
  if (format) return format.read(path, names);
  const kinds = FOLDERS.map(({ description }) => description).join('; ');
  throw new Error(`The folder ${path} holds no model. It should be one of these: ${kinds}`);
}
