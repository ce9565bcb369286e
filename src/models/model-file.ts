// Marian's model.npz: named float32 tensors, and the architecture as YAML.
import { inContext } from '../common/errors.js';
import { checkOptions, pickOptions } from '../config/resolve.js';
import { type NamedArrays, readNpz, writeNpz } from '../io/npz.js';
import { formatYaml, parseYaml } from '../io/yaml.js';
import { type Architecture, architectureOptions } from './transformer/options.js';

const CONFIG = 'special:model.yml';

export interface ModelFile {
  path: string;
  tensors: NamedArrays;
  /** The options that the file stores. A converted model may have none. */
  architecture: Partial<Architecture>;
}

export async function readModelFile(path: string): Promise<ModelFile> {
  const tensors = await readNpz(path, 'model');
  const config = tensors.get(CONFIG)?.data;
  tensors.delete(CONFIG);
  try {
    const stored = parseYaml(new TextDecoder().decode(config).replace(/\0+$/, ''));
    const architecture = checkOptions(
      architectureOptions,
      pickOptions(architectureOptions, stored),
    );
    return { path, tensors, architecture };
  } catch (error) {
    throw inContext(`The model ${path} cannot be used`, error);
  }
}

export async function writeModelFile(
  path: string,
  tensors: NamedArrays,
  architecture: Architecture,
): Promise<void> {
  // Marian reads the text up to a zero byte.
  const config = Buffer.from(`${formatYaml(pickOptions(architectureOptions, architecture))}\0`);
  const data = Int8Array.from(config);
  await writeNpz(path, new Map([...tensors, [CONFIG, { shape: [data.length], data }]]));
}

/** The stored options, unless one contradicts what the user gave. */
export function storedArchitecture(
  { path, architecture }: ModelFile,
  given: Partial<Architecture>,
): Partial<Architecture> {
  for (const [name, stored] of Object.entries(architecture)) {
    let wanted = given[name as keyof Architecture] ?? stored;
    // A size of 0 asks for nothing.
    if (Array.isArray(wanted))
      wanted = (stored as number[]).map((size, i) => (wanted as number[])[i] || size);
    if (String(wanted) === String(stored)) continue;
    throw new Error(
      `Option "${name}" is ${JSON.stringify(wanted)}, but the model ${path} has ${JSON.stringify(stored)}`,
    );
  }
  return architecture;
}
