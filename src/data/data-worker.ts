// The module of a data thread.
import { workerData } from 'node:worker_threads';
import { DataTasks, type DataSetup } from './data-tasks.js';
import { encodersOf } from './encoder.js';
import type { VocabularyRecipe } from './vocabulary.js';

const { setup, recipes } = workerData as { setup: DataSetup; recipes: VocabularyRecipe[] };
const tasks = new DataTasks(setup, await encodersOf(recipes));

export const perform = tasks.perform.bind(tasks);
