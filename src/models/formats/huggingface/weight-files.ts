// Finds a folder's weights: one safetensors file, or several with an index.
import { basename, join } from 'node:path';
import { excerpt } from '../../../common/errors.js';
import { shellWord } from '../../../common/scripts.js';
import type { Raw } from '../../../config/resolve.js';
import { listSafetensors, type Safetensors } from '../../../io/safetensors.js';
import { readJson } from './json-file.js';
import { FILES } from './names.js';

/** It writes one new file. `save_pretrained` would also rewrite the configs, and drop the positions. */
const CONVERSION =
  'import sys, torch; from safetensors.torch import save_file; ' +
  'tensors = torch.load(sys.argv[1], map_location="cpu", weights_only=True); ' +
  'save_file({k: v.contiguous().clone() for k, v in tensors.items()}, sys.argv[2], {"format": "pt"})';

export interface WeightFiles extends Safetensors {
  /** The file, or the index, that errors name. */
  path: string;
}

function shardNames({ weight_map: map }: Raw): string[] {
  const names = [...new Set(Object.values(map ?? {}).map(String))];
  if (names.length === 0) throw new Error('it has no "weight_map"');
  const stray = names.find((name) => basename(name) !== name);
  if (stray !== undefined)
    throw new Error(`it names ${excerpt(stray)}, which is not in its folder`);
  return names;
}

function listShards(folder: string): WeightFiles {
  const path = join(folder, FILES.shards);
  const shards = readJson(path, 'index', shardNames).map((name) =>
    listSafetensors(join(folder, name)),
  );
  const tensors = new Map(shards.flatMap((shard) => [...shard.tensors]));
  return { path, tensors, metadata: shards[0].metadata };
}

export function listWeights(folder: string, names: string[]): WeightFiles {
  const path = join(folder, FILES.weights);
  if (!names.includes(FILES.weights)) {
    if (names.includes(FILES.shards)) return listShards(folder);
    if (names.includes(FILES.pickle)) {
      const pickle = join(folder, FILES.pickle);
      throw new Error(
        `${pickle} is in PyTorch's own format, which only Python reads. Download ${FILES.weights} ` +
          'if the model has one. Or make it, after "pip install torch safetensors numpy", with: ' +
          `python3 -c ${[CONVERSION, pickle, path].map(shellWord).join(' ')}`,
      );
    }
  }
  return { path, ...listSafetensors(path) };
}
