// Opens whatever the option `models` or `pretrained-model` names.
import { readdirSync, statSync } from 'node:fs';
import { sharedFloats } from '../../io/shared-floats.js';
import type { ModelFile } from '../model-file.js';
import type { FolderFormat } from './format.js';
import { readModelFile } from './npz.js';

/** The first that recognises a folder reads it. */
const FOLDERS: FolderFormat[] = [];

export async function openModel(path: string): Promise<ModelFile> {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
    return readModelFile(path, sharedFloats);
  const names = readdirSync(path).toSorted();
  const format = FOLDERS.find((each) => each.recognizes(names));
  if (format) return format.read(path, names);
  const kinds = FOLDERS.map(({ description }) => description).join('; ');
  throw new Error(`The folder ${path} holds no model. It should be one of these: ${kinds}`);
}
