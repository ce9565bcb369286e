import { count, flag, real, type Values } from '../config/option.js';

export const searchOptions = {
  'beam-size': count(12, 'Hypotheses kept at each step. 1 is greedy search', {
    alias: 'b',
    min: 1,
    max: 1000,
  }),
  normalize: real(0, 'Rank hypotheses by score / length to this power', {
    alias: 'n',
    implicit: 1,
  }),
  'word-penalty': real(0, 'Subtract this from a score for each word', { min: -Infinity }),
  'max-length-factor': real(3, 'Stop at this many times the length of the source', { max: 100 }),
  'allow-unk': flag(false, 'Allow <unk> in translations'),
};

export type SearchOptions = Values<typeof searchOptions>;
