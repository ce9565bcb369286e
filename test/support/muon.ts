import { expectRecordedWeights } from './pytorch-weights.js';

const MUON = {
  optimizer: 'muon',
  'learn-rate': 0.02,
  'optimizer-params': [0.9, 0.98, 1e-8, 0.1],
  'parameter-groups': [{ match: 'table', optimizer: 'adam' }],
};

export const expectMuon = (options) =>
  expectRecordedWeights('muon', { ...MUON, ...options, after: '8u' }, 1e-4);
