// Opens whatever the option `models` or `pretrained-model` names.
import { readdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { type FileUse, orNothing } from '../../io/file-uses.js';
import type { ModelFile } from '../model-file.js';
import type { FolderFormat } from './format.js';
import { huggingFaceFolder } from './huggingface/folder.js';
import { firefoxFolder, marianFolder, opusFolder, trainingFolder } from './marian/folders.js';
import { filesBeside, openMarianFile } from './marian/open-file.js';

/** The first that recognises a folder reads it. */
const FOLDERS: FolderFormat[] = [
  marianFolder,
  huggingFaceFolder,
  trainingFolder,
  firefoxFolder,
  opusFolder,
];

function partsOf(path: string): string[] | undefined {
  if (!statSync(path).isDirectory()) return filesBeside(path);
  const names = readdirSync(path).toSorted();
  return FOLDERS.find((each) => each.recognizes(names))?.parts(path, names);
}

/** The files that opening these models reads, though no option names them. */
export function partsOfModels(paths: string[]): FileUse[] {
  return paths.flatMap((model) =>
    (orNothing(() => partsOf(model)) ?? []).map((path): FileUse => ({
      path,
      role: `part of the model ${model}`,
      access: 'read',
    })),
  );
}

export async function openModel(path: string): Promise<ModelFile> {
  if (/(\.safetensors|pytorch_model\.bin)$/.test(path))
    throw new Error(`${path} is only a part of a model. Give its folder, ${dirname(path)}`);
  const status = statSync(path, { throwIfNoEntry: false });
  if (status?.isFile() && /\.(zip|tar|tar\.gz|tgz)$/.test(path))
    throw new Error(`${path} is an archive. Unpack it into a folder, and give that folder`);
  if (!status && /^[\w-]+\/opus-mt-[\w-]+$/.test(path))
    throw new Error(
      `The model ${path} does not exist. graphgroup downloads nothing: download the model, and give its folder`,
    );
  if (!status?.isDirectory()) return openMarianFile(path);
  const names = readdirSync(path).toSorted();
  const format = FOLDERS.find((each) => each.recognizes(names));
  if (format) return format.read(path, names);
  const kinds = FOLDERS.map(({ description }) => description).join('; ');
  throw new Error(`The folder ${path} holds no model. It should be one of these: ${kinds}`);
}
