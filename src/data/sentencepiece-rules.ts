// How a SentencePiece model normalises text before it cuts it.
import { MODEL, readMessage } from './subwords/read-spm.js';

/** Field numbers of sentencepiece_model.proto. */
const NORMALIZER_SPEC = { charsMap: 2, addDummyPrefix: 3, removeExtraWhitespaces: 4 };
const TRAINER_SPEC = { treatWhitespaceAsSuffix: 24 };
const DENORMALIZER_SPEC = 5;

export interface Normalization {
  /** What `readRules` reads. */
  charsMap: Buffer;
  addsFirstSpace: boolean;
  squeezesSpaces: boolean;
  /** Whether pieces end with their space, rather than begin with it. */
  hasSpacesLast: boolean;
  /** Whether it has rules for joined text too. */
  denormalizes: boolean;
}

/**
 * What each sequence of characters is replaced by. The longest that matches is taken.
 *
 * The map has the length of a trie, the trie, and the replacements, each ended by a zero byte. The
 * trie is a double array of the Darts library: the child of a node for a byte is the unit at
 * `base ^ byte`, and the unit at `base` itself says where the node's replacement starts.
 */
export function readRules(map: Buffer): Map<string, string> {
  const rules = new Map<string, string>();
  if (map.length === 0) return rules;
  const trieBytes = map.readUInt32LE(0);
  const replacements = map.subarray(4 + trieBytes);
  const unitAt = (index: number): number => map.readUInt32LE(4 + 4 * index);
  const children = new Map<number, number[]>();
  for (let index = 0; index < trieBytes / 4; index++) {
    const byte = unitAt(index) & 0xff;
    const isValue = unitAt(index) >>> 31;
    if (isValue || byte === 0) continue;
    if (!children.has(index ^ byte)) children.set(index ^ byte, []);
    children.get(index ^ byte)!.push(index);
  }
  const key = Buffer.alloc(1024);
  function visit(index: number, depth: number): void {
    if (depth === key.length) throw new Error('its rules of normalisation are damaged');
    const unit = unitAt(index);
    const base = index ^ ((unit >>> 10) << (unit & 0x200 ? 8 : 0));
    const hasValue = unit & 0x100;
    if (hasValue) {
      const start = unitAt(base) & 0x7fffffff;
      const replacement = replacements.toString('utf8', start, replacements.indexOf(0, start));
      rules.set(key.toString('utf8', 0, depth), replacement);
    }
    for (const child of children.get(base) ?? []) {
      key[depth] = child ^ base;
      visit(child, depth + 1);
    }
  }
  visit(0, 0);
  return rules;
}

export function readNormalization(model: Uint8Array): Normalization {
  const found = {
    charsMap: Buffer.alloc(0),
    addsFirstSpace: true,
    squeezesSpaces: true,
    hasSpacesLast: false,
    denormalizes: false,
  };
  readMessage(model, {
    [MODEL.trainerSpec]: (reader) =>
      readMessage(reader.bytes(), {
        [TRAINER_SPEC.treatWhitespaceAsSuffix]: (spec) => (found.hasSpacesLast = spec.bool()),
      }),
    [MODEL.normalizerSpec]: (reader) =>
      readMessage(reader.bytes(), {
        [NORMALIZER_SPEC.charsMap]: (spec) => (found.charsMap = Buffer.from(spec.bytes())),
        [NORMALIZER_SPEC.addDummyPrefix]: (spec) => (found.addsFirstSpace = spec.bool()),
        [NORMALIZER_SPEC.removeExtraWhitespaces]: (spec) => (found.squeezesSpaces = spec.bool()),
      }),
    [DENORMALIZER_SPEC]: (reader) =>
      readMessage(reader.bytes(), {
        [NORMALIZER_SPEC.charsMap]: (spec) => (found.denormalizes = spec.bytes().length > 0),
      }),
  });
  return found;
}
