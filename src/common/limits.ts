// The limits on input that docs/limits.md states. Each lies well above real use.
import { withCommas } from './numbers.js';

const MIB = 2 ** 20;

export const LIMITS = {
  /** Of a config, a progress file, or the options in a model. */
  yamlBytes: MIB,
  yamlDepth: 20,
  xmlDepth: 100,
  /** Values and their characters, with every alias written out. */
  expandedYaml: 2 * MIB,
  /** Of a JSON file in a Hugging Face folder, or of the header of its weights. */
  jsonBytes: 32 * MIB,
  vocabularyBytes: 128 * MIB,
  /** Ids lie below it too. */
  vocabularyEntries: 4_000_000,
  /** In the text that a vocabulary is made from. A Map holds at most 2^24. */
  distinctWords: 10_000_000,
  /** Of a binary shortlist. */
  shortlistBytes: 256 * MIB,
  /** Held while a text shortlist is read: at most twice `best` for each source token. */
  shortlistEntries: 16_000_000,
  /** In a side of a sentence pair that is aligned. */
  alignedTokens: 1000,
  /** What a ZIP archive counts in 16 bits. */
  arrays: 65_535,
  axes: 32,
  /** Of one array, as all of a model's weights are. Node 20 has none longer than 2^32. */
  elements: 4_000_000_000,
  layers: 1000,
  feedForwardDepth: 16,
  /** Letters in an option such as transformer-postprocess. */
  steps: 16,
  modelWidth: 65_536,
  feedForwardWidth: 1_048_576,
  /** Of the server's replies that wait behind one that a client has not taken. */
  unreadReplyBytes: 8 * MIB,
};

/** `subject` reads as "it has", and `unit` as "bytes". */
export function pastLimit(subject: string, most: number, unit: string): Error {
  return new Error(`${subject} more than the limit of ${withCommas(most)} ${unit}`);
}
