import { list, path, type Values } from '../config/option.js';
import { requireWritable } from '../io/files.js';
import { writeNpz } from '../io/npz.js';
import { type ModelFile, readModelFile } from './model-file.js';

export const averagingOptions = {
  model: list(path('', 'The models to average', { alias: 'm' })),
  output: path('', 'Where their average is saved', { alias: 'o' }),
};

function requireSameTensors(first: ModelFile, other: ModelFile): void {
  for (const name of new Set([...first.tensors.keys(), ...other.tensors.keys()])) {
    const [a, b] = [first, other].map(
      ({ tensors }) => tensors.get(name)?.shape.join(' x ') ?? 'missing',
    );
    if (a !== b) throw new Error(`${name} is ${a} in ${first.path}, but ${b} in ${other.path}`);
  }
}

/** Writes the mean of each tensor, with the first model's options. Two models are in memory at a time. */
export async function averageModels({
  model: paths,
  output,
}: Values<typeof averagingOptions>): Promise<void> {
  if (paths.length === 0 || !output)
    throw new Error('Give the models with -m, and the result with -o');
  requireWritable(output, 'average');
  const mean = await readModelFile(paths[0]);
  for (const [before, file] of [...paths.entries()].slice(1)) {
    const next = await readModelFile(file);
    requireSameTensors(mean, next);
    for (const [name, { data }] of mean.tensors) {
      const other = next.tensors.get(name)!.data;
      for (let i = 0; i < data.length; i++) data[i] += (other[i] - data[i]) / (before + 1);
    }
  }
  await writeNpz(output, new Map([...mean.tensors, ...mean.specials]));
}
