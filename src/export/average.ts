import { dirname, relative } from 'node:path';
import { formatConfig } from '../config/config-file.js';
import type { Values } from '../config/option.js';
import { defaultsOf, type Raw } from '../config/resolve.js';
import { readVocabulary } from '../data/vocabulary-files.js';
import { replaceFile, requireWritable } from '../io/files.js';
import { writeNpz } from '../io/npz.js';
import { formatYaml } from '../io/yaml.js';
import { decoderPath } from '../models/formats/decoder-config.js';
import { toMarianArrays } from '../models/formats/marian-arrays.js';
import { openModel } from '../models/formats/open.js';
import { declaredArchitecture, type ModelFile } from '../models/model-file.js';
import type { averagingOptions } from '../models/options.js';
import { architectureOptions, ownArchitectureOptions } from '../models/transformer/options.js';
import { adoptVocabularies } from '../training/tasks/adopt-vocabularies.js';
import { type Companions, companionsOf } from '../translation/companions.js';
import { companionOptions } from '../translation/options.js';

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

/** What came with a model from a published folder, whose vocabularies are not simply files. */
function publishedWith(file: ModelFile): Companions | undefined {
  return file.vocabularies?.some((each) => typeof each !== 'string')
    ? companionsOf(file)
    : undefined;
}

/** A published model stores no fingerprints, but has the vocabularies to take them from. */
async function openWithFingerprints(path: string): Promise<ModelFile> {
  const file = await openModel(path);
  const published = publishedWith(file);
  if (file.fingerprints || !published) return file;
  const fingerprints: string[] = [];
  for (const source of published.vocabularies) {
    const vocabulary = await readVocabulary(source);
    fingerprints.push(vocabulary.cutTo(vocabulary.size).fingerprint());
  }
  return { ...file, fingerprints };
}

/** As after fine-tuning, so that the average needs nothing from a published folder. */
async function writeCompanions(
  model: string,
  { vocabularies, options }: Companions,
): Promise<void> {
  const paths = [model, ...(await adoptVocabularies(vocabularies, model))];
  const [name, ...vocabs] = paths.map((path) => relative(dirname(model), path));
  const files = formatYaml({ 'relative-paths': true, models: [name], vocabs });
  const search = Object.keys(options).length > 0 ? formatConfig(companionOptions, options) : '';
  await replaceFile(decoderPath(model), files + search);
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
  const mean = await openWithFingerprints(paths[0]);
  let companions = publishedWith(mean);
  // The first model that names its vocabularies.
  let known: Pick<ModelFile, 'path' | 'fingerprints'> = mean;
  for (const [before, file] of [...paths.entries()].slice(1)) {
    const next = await openWithFingerprints(file);
    companions ??= publishedWith(next);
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
  // Only Marian's formats have the options in an array.
  const arrays =
    mean.specials.size === 0 && mean.fingerprints
      ? toMarianArrays(
          mean.tensors,
          { ...defaultsOf(architectureOptions), ...declaredArchitecture(mean) },
          mean.fingerprints,
        )
      : new Map([...mean.tensors, ...mean.specials]);
  await writeNpz(output, arrays);
  if (companions) await writeCompanions(output, companions);
}
