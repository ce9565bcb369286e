import { expectRecordedWeights } from './pytorch-weights.js';

const ADAMW = {
  'learn-rate': 0.002,
  'optimizer-params': [0.9, 0.98, 1e-8, 0.1],
  'parameter-groups': [
    { match: '*/bias', 'weight-decay': 0, epsilon: 1e-3 },
    { match: ['t*e'], 'learn-rate': 0.0005, betas: [0.5, 0.9], 'weight-decay': 0.3 },
    { match: 'fixed', frozen: true },
  ],
  // Their borders fall inside tensors.
  shards: 7,
};

/** `device` has the options that choose one. */
export const expectAdamW = (device) =>
  expectRecordedWeights('adamw', { ...ADAMW, ...device, after: '40u' }, 1e-6);
