// Lets score take a config that was written for translate, such as model.npz.decoder.yml.
import { noEffectNotes } from '../config/idle.js';
import type { AdaptedConfig } from '../config/option.js';
import type { Raw } from '../config/resolve.js';
import { unsupportedInScoring, unsupportedInTranslation } from '../marian/unsupported.js';

/** Score has `normalize`, `n-best` and `output` too, but for other things. */
const FOR_TRANSLATING = [
  ...Object.keys(unsupportedInTranslation).filter((name) => !(name in unsupportedInScoring)),
  'weights',
  'shortlist',
  'n-best',
  'output-sampling',
  'force-decode',
  'split-sentences',
  'allow-special',
  'no-spm-decode',
  'prenorm-search',
  'input',
  'output',
];

/** Only translate has the option `models`, so a config without it is left as it is. */
export function fromDecoderConfig(
  config: Raw,
  flags: Raw,
  searchNames: string[],
): AdaptedConfig | undefined {
  if (!Object.hasOwn(config, 'models')) return undefined;
  const { models, ...others } = config;
  const paths = [models].flat();
  if (paths.length > 1 && flags.model === undefined)
    throw new Error(`It has ${paths.length} models, but score uses one. Choose it with -m`);
  const idle = Object.keys(others).filter((name) =>
    [...searchNames, ...FOR_TRANSLATING].includes(name),
  );
  for (const name of idle) delete others[name];
  const reason = 'in a config with "models", only translate reads it';
  const notes = noEffectNotes(idle.map((name) => ({ name, reason })));
  return { config: { model: paths[0], ...others }, notes };
}
