import { existsSync } from 'node:fs';
import type { Logger } from 'pino';
import { withCommas } from '../common/numbers.js';
import type { Resolved } from '../config/resolve.js';
import { evaluate } from '../evaluation/evaluate.js';
import type { evaluationOptions } from '../evaluation/options.js';
import { summarize } from '../evaluation/summary.js';
import { requireWritable } from '../io/files.js';
import type { outputOptions } from './options.js';
import { writeText } from './output.js';

export type EvaluateDeclarations = typeof evaluationOptions & typeof outputOptions;

function write(file: string, lines: string[]): Promise<void> {
  return writeText([lines.map((line) => `${line}\n`).join('')], file);
}

/** If a line could not be translated, it fails after it has printed the scores. */
export async function runEvaluation(
  options: Resolved<EvaluateDeclarations>,
  logger: Logger,
): Promise<void> {
  const { output, translations, json } = options.values;
  for (const file of [output, ...translations])
    if (!['stdout', '-'].includes(file) && !existsSync(file)) requireWritable(file, 'result');
  const evaluation = await evaluate(options, write, logger);
  await write(output, json ? [JSON.stringify(evaluation, undefined, 2)] : summarize(evaluation));
  const failed = evaluation.models.find(({ untranslated }) => untranslated > 0);
  if (failed) {
    throw new Error(
      `${failed.model} could not translate ${withCommas(failed.untranslated)} of ${withCommas(evaluation.sentences)} lines, ` +
        'which were scored as empty translations. The warnings above say why',
    );
  }
}
