// transformers.js, which judges what `export --to onnx` writes.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';

const JUDGES = new URL('../judges/', import.meta.url);

/** The folder test/judges/node_modules. */
export function judgePackages({ skip }) {
  const folder = fileURLToPath(new URL('node_modules', JUDGES));
  const isInstalled = ['@huggingface/transformers', 'sirv-cli'].every((name) =>
    existsSync(`${folder}/${name}`),
  );
  skip(!isInstalled, 'run npm ci --ignore-scripts in test/judges');
  return folder;
}

export function transformersJs(context) {
  judgePackages(context);
  const library = createRequire(JUDGES)('@huggingface/transformers');
  library.env.allowRemoteModels = false;
  return library;
}

/** The pipeline of an exported folder, in Node. `dtype` is fp32, or q8 for the 8-bit files. */
export async function openPipeline(context, folder, dtype = 'fp32') {
  const translator = await transformersJs(context).pipeline('translation', folder, {
    dtype,
    session_options: { intraOpNumThreads: 1 },
  });
  onTestFinished(() => translator.dispose());
  return translator;
}

export async function translateInBatches(translator, lines, size = 25) {
  const results = [];
  for (let i = 0; i < lines.length; i += size)
    results.push(...(await translator(lines.slice(i, i + size))));
  return results.map((result) => result.translation_text);
}
