// The lines that open a log of Marian, without which the tools that read such logs stop.
import { dump } from 'js-yaml';
import type { Logger } from 'pino';
import { VERSION } from '../../common/version.js';
import { textOptions, type TrainingOptions } from '../options/all.js';

/** YAML with a line for a value or for each item of a list, whatever text they hold. */
function linesOf(name: string, value: unknown): string[] {
  // Those tools take all up to a line's last "] " for its tags, so that is escaped, in quotes.
  const yaml = dump(
    { [name]: value },
    {
      flowLevel: Array.isArray(value) ? 2 : 1,
      forceQuotes: JSON.stringify(value).includes('] '),
      quotingType: '"',
      lineWidth: -1,
      noRefs: true,
      skipInvalid: true,
    },
  );
  return yaml
    .replaceAll('] ', String.raw`\x5D `)
    .trimEnd()
    .split('\n');
}

/** Logs the version, and every option as the run has settled it. */
export function logHeader(options: TrainingOptions, logger: Logger): void {
  // Readers need four words. Marian's last two are its commit and its date.
  const { version, platform, arch } = process;
  logger.info(`[marian] graphgroup v${VERSION} node-${version} ${platform}-${arch}`);
  const entries = Object.entries(options)
    .filter(
      ([name, value]) => value !== undefined && !(options['model-module'] && name in textOptions),
    )
    .toSorted(([a], [b]) => (a < b ? -1 : 1));
  for (const [name, value] of entries)
    for (const line of linesOf(name, value)) logger.info(`[config] ${line}`);
}
