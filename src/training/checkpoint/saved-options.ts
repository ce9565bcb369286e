import { checkOptions, type Raw } from '../../config/resolve.js';
import { checkpointOptions } from '../options/checkpoint.js';
import { savedConfig } from './read.js';

/** As in Marian, a run that is resumed without a config has the one that it saved. */
export function withSavedConfig(raw: Raw): Raw {
  const given = checkOptions(checkpointOptions, raw);
  const model = given.model ?? checkpointOptions.model.default;
  const saved = !given['no-reload'] && raw.config === undefined && savedConfig(model);
  return saved ? { ...raw, model, config: [saved] } : raw;
}
