// `node build.js traced|plain` builds the cuda addon on the counting runtime, and prints the folder that holds it.
// The kernels of the traced build report their loads and stores. The plain build is for timing the host.
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as compile from '../../scripts/compile.js';

const { BINDING, buildUnlessCurrent, CUDA_SOURCE_FOLDER, filesOf, oneUnit, runAll } = compile;

const HERE = fileURLToPath(new URL('.', import.meta.url));
const EMULATION = join(HERE, '../../test/cuda-emulation');
const OUTPUT = join(HERE, '../../build/gpu-model');

const COMMON = [...BINDING, '-O2', '-DGG_CUDA', `-I${EMULATION}`, '-c'];
const INTERPOSE = ['-include', join(HERE, 'interpose.h')];
const FLAGS = {
  traced: ['-fsanitize=thread', '--param=tsan-instrument-func-entry-exit=0'],
  plain: [],
};

const NVIDIA_SMI = `#!/bin/sh
echo "0, GPU-00000000-0000-0000-0000-000000000000, 81920, Counting GPU"
`;

const variant = process.argv[2];
const folder = join(OUTPUT, variant);
const objects = join(OUTPUT, 'objects');
const sources = [compile.SOURCE_FOLDER, CUDA_SOURCE_FOLDER, EMULATION, HERE]
  .flatMap((each) => filesOf(each))
  .filter((file) => !file.endsWith('.ts'));
const shared = {
  binding: [...INTERPOSE, ...oneUnit(CUDA_SOURCE_FOLDER, '.cc')],
  counting: oneUnit(HERE, '.cc'),
  ...Object.fromEntries(filesOf(EMULATION, '.cc').map((file) => [basename(file), [file]])),
};
const objectOf = (name) => join(objects, `${name}.o`);

await buildUnlessCurrent(objects, sources, '', () =>
  runAll(
    'g++',
    Object.entries(shared).map(([name, args]) => [...COMMON, ...args, '-o', objectOf(name)]),
  ),
);
await buildUnlessCurrent(folder, sources, variant, async () => {
  const kernels = join(folder, 'kernels.o');
  const unit = ['-x', 'c++', ...INTERPOSE, ...oneUnit(CUDA_SOURCE_FOLDER, '.cu')];
  await runAll('g++', [[...COMMON, ...FLAGS[variant], ...unit, '-o', kernels]]);
  // The kernels come first, so that the linker keeps their copy of an inline function.
  const linked = [kernels, ...Object.keys(shared).map(objectOf)];
  const flags = ['-shared', '-Wl,-z,nodelete,-z,now,--wrap=memcpy'];
  await runAll('g++', [[...flags, ...linked, '-o', join(folder, 'cuda.node')]]);
  writeFileSync(join(folder, 'nvidia-smi'), NVIDIA_SMI, { mode: 0o755 });
});
console.log(folder);
