// Marian's model.npz, which training saves.
import type { Checksum } from '../../io/checksum.js';
import { type Floats, type NamedArrays, readNpz, writeNpz } from '../../io/npz.js';
import type { ModelFile } from '../model-file.js';
import type { Architecture } from '../transformer/options.js';
import { fromMarianArrays, toMarianArrays } from './marian-arrays.js';

export async function readModelFile(path: string, floats?: Floats): Promise<ModelFile> {
  return fromMarianArrays(path, await readNpz(path, 'model', floats));
}

export async function writeModelFile(
  path: string,
  tensors: NamedArrays,
  architecture: Architecture,
  fingerprints: string[],
): Promise<Checksum> {
  return writeNpz(path, toMarianArrays(tensors, architecture, fingerprints));
}
