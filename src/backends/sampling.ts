// How words are sampled. It is apart from the op, since options need it and must not load tfjs.

/** In the order of SamplingMethod in native/kernels.h. */
export const SAMPLING_METHODS = ['full', 'topk', 'nucleus', 'epsilon'] as const;

export interface Sampling {
  method: (typeof SAMPLING_METHODS)[number];
  /** The words that topk keeps, the probability that nucleus keeps, or the least that epsilon keeps. */
  bound: number;
  temperature: number;
}
