// Imports run one way, type imports too: a folder may use only those that come after it.

const FOLDERS = [
  'demo',
  'cli',
  'api',
  'server',
  'report',
  'export',
  'alignment',
  'training',
  'evaluation',
  'validation',
  'translation',
  'replicas',
  'optimizers',
  'models',
  'shortlist',
  'data',
  'marian',
  'backends',
  'mpi',
  'threadpool',
  'system',
  'config',
  'io',
  'common',
];

/** The files at the top of src/training/ come before all of these. */
const TRAINING_FOLDERS = [
  'ranks',
  'validation',
  'tasks',
  'workers',
  'graph-group',
  'checkpoint',
  'shards',
  'logging',
  'schedule',
  'options',
];

function oneWay(root, folders) {
  return folders.map((folder, i) => ({
    name: `${root}/${folder} imports from above`,
    severity: 'error',
    from: { path: `^${root}/${folder}/` },
    to: {
      path: `^${root}/`,
      pathNot: [`^${root}/(${folders.slice(i).join('|')})/`, '^src/(index|training/events)\\.ts'],
    },
  }));
}

export default {
  forbidden: [
    { name: 'cycle', severity: 'error', from: {}, to: { circular: true } },
    ...oneWay('src', FOLDERS),
    ...oneWay('src/training', TRAINING_FOLDERS),
  ],
  options: { parser: 'swc', includeOnly: '^src/' },
};
