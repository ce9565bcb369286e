// Field numbers and enum values of sentencepiece_model.proto, which describes a .spm file.

export const MODEL = {
  pieces: 1,
  trainerSpec: 2,
  normalizerSpec: 3,
  selfTestData: 4,
  denormalizerSpec: 5,
};
export const PIECE = { text: 1, score: 2, type: 3 };
export const TRAINER_SPEC = {
  modelType: 3,
  vocabSize: 4,
  treatWhitespaceAsSuffix: 24,
  byteFallback: 35,
  unknownId: 40,
  beginId: 41,
  endId: 42,
};
export const NORMALIZER_SPEC = {
  name: 1,
  charsmap: 2,
  addDummyPrefix: 3,
  removeExtraWhitespaces: 4,
};
export const UNIGRAM = 1;
