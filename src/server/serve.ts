import { once } from 'node:events';
import type { Logger } from 'pino';
import { defaultsOf, type Resolved } from '../config/resolve.js';
import { idleInTranslation } from '../translation/idle-options.js';
import { InferencePool } from '../translation/loaded-model.js';
import { translationOptions } from '../translation/options.js';
import {
  canSplitSentences,
  requireOneBest,
  TextTranslator,
} from '../translation/text-translator.js';
import { requireTranslationModel, wantedBy } from '../translation/translate-lines.js';
import { weightsOf } from '../translation/translate.js';
import type { servingOptions } from './options.js';
import { TranslationServer } from './server.js';
import { TranslationService } from './service.js';

/** `graphgroup serve`. Once `stopping` is aborted, it answers the requests that it has, and resolves. */
export async function serve(
  { values: own, given }: Resolved<typeof servingOptions>,
  logger: Logger,
  stopping: AbortSignal,
): Promise<void> {
  const splitting = own['split-sentences'];
  const values = {
    ...defaultsOf(translationOptions),
    ...own,
    'split-sentences': splitting === true,
  };
  const weights = weightsOf(values);
  requireOneBest(values, wantedBy(values));
  const pool = new InferencePool(values, logger);
  try {
    const model = await pool.load(values.models, given);
    requireTranslationModel(model);
    for (const note of idleInTranslation(model.options, model)) logger.info(note);
    const splits = splitting === 'auto' ? canSplitSentences(model) && !values['n-best'] : splitting;
    const options = { ...model.options, 'split-sentences': splits };
    const translator = new TextTranslator({ ...model, options }, weights, logger);
    translator.queue.waitsForCallers = true;
    const service = new TranslationService(translator, options, logger);
    // A pool replaces dead workers only once it has seen the model work.
    await service.probe();
    const server = new TranslationServer(service, options, logger);
    const url = await server.listen();
    logger.info(`Server is listening on port ${url.split(':').at(-1)}, at ${url}`);
    if (!stopping.aborted) await once(stopping, 'abort');
    await server.stop();
    await translator.queue.settled();
    translator.lost.report();
  } finally {
    await pool.close();
  }
}
