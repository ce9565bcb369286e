import type { Values } from '../config/option.js';
import { defaultsOf, type Raw } from '../config/resolve.js';
import { requireWritable } from '../io/files.js';
import { writeNpz } from '../io/npz.js';
import { readModelFile } from './formats/npz.js';
import type { ModelFile } from './model-file.js';
import type { averagingOptions } from './options.js';
import { architectureOptions, ownArchitectureOptions } from './transformer/options.js';

function requireSameTensors(first: ModelFile, other: ModelFile): void {
  for (const name of new Set([...first.tensors.keys(), ...other.tensors.keys()])) {
    const [a, b] = [first, other].map(
      ({ tensors }) => tensors.get(name)?.shape.join(' x ') ?? 'missing',
    );
    if (a !== b) throw new Error(`${name} is ${a} in ${first.path}, but ${b} in ${other.path}`);
  }
}

/** Tensors of one shape may still mean different things, as with other heads. */
function requireSameArchitecture(first: ModelFile, other: ModelFile): void {
  const implied: Raw = defaultsOf(ownArchitectureOptions);
  for (const name of Object.keys(architectureOptions)) {
    const [a, b] = [first, other].map(({ config }) => config[name] ?? implied[name]);
    if (a === undefined || b === undefined || String(a) === String(b)) continue;
    throw new Error(
      `"${name}" is ${JSON.stringify(a)} in ${first.path}, but ${JSON.stringify(b)} in ${other.path}. ` +
        'Only models of one architecture can be averaged',
    );
  }
}

/** Writes the mean of each tensor, with the first model's options. Two models are in memory at a time. */
export async function averageModels({
  model: paths,
  output,
  'ignore-model-vocabs': ignoresVocabularies,
}: Values<typeof averagingOptions>): Promise<void> {
  if (paths.length === 0 || !output)
    throw new Error('Give the models with -m, and the result with -o');
  requireWritable(output, 'average');
  const mean = await readModelFile(paths[0]);
  // The first model that names its vocabularies.
  let known: Pick<ModelFile, 'path' | 'fingerprints'> = mean;
  for (const [before, file] of [...paths.entries()].slice(1)) {
    const next = await readModelFile(file);
    requireSameTensors(mean, next);
    requireSameArchitecture(mean, next);
    const { fingerprints = known.fingerprints } = next;
    if (!known.fingerprints) known = { path: file, fingerprints };
    if (!ignoresVocabularies && String(fingerprints) !== String(known.fingerprints)) {
      throw new Error(
        `${file} was trained with other vocabularies than ${known.path}. ` +
          'Leave it out or, if the change was meant, add --ignore-model-vocabs',
      );
    }
    for (const [name, { data }] of mean.tensors) {
      const other = next.tensors.get(name)!.data;
      for (let i = 0; i < data.length; i++) data[i] += (other[i] - data[i]) / (before + 1);
    }
  }
  await writeNpz(output, new Map([...mean.tensors, ...mean.specials]));
}
