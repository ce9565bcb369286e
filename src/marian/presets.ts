import { choice, list, type Option } from '../config/option.js';

const BASE = {
  type: 'transformer',
  'enc-depth': 6,
  'dec-depth': 6,
  'dim-emb': 512,
  'transformer-dim-ffn': 2048,
  'transformer-heads': 8,
  'transformer-preprocess': '',
  'transformer-postprocess': 'dan',
  'transformer-ffn-activation': 'relu',
  'tied-embeddings-all': true,
  'transformer-dropout': 0.1,
  'label-smoothing': 0.1,

  'learn-rate': 0.0003,
  'lr-warmup': '16000',
  'lr-decay-inv-sqrt': ['16000'],
  'optimizer-params': [0.9, 0.98, 1e-9],
  'clip-norm': 0,
  'exponential-smoothing': 1e-4,
  'sync-sgd': true,
  'cost-type': 'ce-mean-words',

  'max-length': 100,
  'mini-batch-fit': true,
  'mini-batch': 1000,
  'maxi-batch': 1000,
  workspace: 9500,

  'beam-size': 8,
  normalize: 1,
  'valid-mini-batch': 16,
};

const BIG = {
  ...BASE,
  'dim-emb': 1024,
  'transformer-dim-ffn': 4096,
  'transformer-heads': 16,
  'learn-rate': 0.0002,
  'lr-warmup': '8000',
  'lr-decay-inv-sqrt': ['8000'],
  'optimizer-params': [0.9, 0.998, 1e-9],
  workspace: 13000,
  'valid-mini-batch': 8,
};

const PRENORM = {
  'transformer-preprocess': 'n',
  'transformer-postprocess': 'da',
  'transformer-postprocess-top': 'n',
};

const TASKS = {
  'transformer-base': BASE,
  'transformer-big': BIG,
  'transformer-base-prenorm': { ...BASE, ...PRENORM },
  'transformer-big-prenorm': { ...BIG, ...PRENORM },
};

type Task = keyof typeof TASKS;

export const taskOption: Option<Task[]> = {
  ...list(choice(Object.keys(TASKS) as Task[], 'transformer-base', 'A preset of many options')),
  expand: (tasks) => Object.assign({}, ...tasks.map((task) => TASKS[task])),
};
