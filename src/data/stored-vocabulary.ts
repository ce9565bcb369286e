/** A vocabulary as data: what a model's format is read into, and written from. */
export interface StoredVocabulary {
  /** The file that errors name. */
  path: string;
  /** The token of each id. An id that no token has is a hole. */
  tokens: string[];
  /** The SentencePiece model that cuts text into tokens. Without one, text must be tokenised already. */
  segmenter?: Uint8Array;
  /**
   * Present if the segmenter only cuts, and ids come from `tokens`. It names the program whose way of
   * preparing text is followed. Both keep a leading `>>xx<<` whole.
   */
  convention?: 'opus-mt' | 'huggingface';
}
