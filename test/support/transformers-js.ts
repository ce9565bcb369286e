// transformers.js, which judges what `export --to onnx` writes.
import { createRequire } from 'node:module';
import { onTestFinished } from 'vitest';
import { inJudges, requirePackages } from './judges.js';

/** The folder test/judges/node_modules. */
export function judgePackages(context) {
  requirePackages(context, '@huggingface/transformers', 'sirv-cli');
  return inJudges('node_modules');
}

export function transformersJs(context) {
  judgePackages(context);
  const library = createRequire(inJudges('package.json'))('@huggingface/transformers');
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
