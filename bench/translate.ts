// Translation speed beside CTranslate2, in float32, in 8 bits and with a shortlist.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { compare, type Comparison, median, ROUNDS } from './comparison.js';
import { graphgroupProgram, peerProgram, type Program, type Run } from './translate-programs.js';
import { countWords, makeShortlist, prepareTask, type Size, type Task } from './translate-task.js';

const { CTRANSLATE2_DIR, BASELINE_CHECKOUT, TRANSLATE_SETUPS } = process.env;
const BEAMS = [1, 4];
const INT8 = ['--gemm-type', 'int8'];

/** In the order of their turns, which keeps those that are compared close together in time. */
const SETUPS = {
  'peer-float32': (task) => peerProgram(task, 'float32', CTRANSLATE2_DIR!),
  float32: (task) => graphgroupProgram(task, []),
  'baseline-float32': (task) => graphgroupProgram(task, [], BASELINE_CHECKOUT),
  'int8-shortlist': async (task) =>
    graphgroupProgram(task, [...INT8, '--shortlist', await makeShortlist(task)]),
  int8: (task) => graphgroupProgram(task, INT8),
  'peer-int8': (task) => peerProgram(task, 'int8', CTRANSLATE2_DIR!),
} satisfies Record<string, (task: Task) => Program | Promise<Program>>;

type Setup = keyof typeof SETUPS;
/** Each setup's run in each round. */
type Runs = Map<Setup, Run[]>;
type Table = Record<string, Comparison>;

const COMPARED: [Setup, Setup][] = [
  ['float32', 'peer-float32'],
  ['int8', 'peer-int8'],
  ['int8-shortlist', 'float32'],
  ['int8-shortlist', 'baseline-float32'],
];

function chosenSetups(): Setup[] {
  const all = Object.keys(SETUPS) as Setup[];
  const named =
    TRANSLATE_SETUPS?.split(',') ??
    all.filter((setup) => BASELINE_CHECKOUT || setup !== 'baseline-float32');
  if (!named.every((name) => all.includes(name as Setup)))
    throw new Error(`TRANSLATE_SETUPS must be some of ${all.join(',')}`);
  if (!CTRANSLATE2_DIR && named.some((name) => name.startsWith('peer')))
    throw new Error('Set CTRANSLATE2_DIR to a build of CTranslate2, as docs/performance.md says');
  if (!BASELINE_CHECKOUT && named.includes('baseline-float32'))
    throw new Error('Set BASELINE_CHECKOUT to a built clone of graphgroup');
  return all.filter((setup) => named.includes(setup));
}

// Adding 0 keeps -0 out of the table.
const rounded = (value: number): number => Number(value.toFixed(2)) + 0;

function printRuns(title: string, runs: Runs, task: Task): void {
  const exact = runs.get('float32')?.[0].lines;
  const rows = [...runs].map(([setup, rounds]) => {
    const [{ lines }] = rounds;
    const row = {
      'words/s': Math.round(task.sourceWords / median(rounds.map(({ seconds }) => seconds))),
      'start-up (s)': rounded(median(rounds.map(({ startUpSeconds }) => startUpSeconds))),
      'words written': countWords(lines),
      BLEU: rounded(task.bleuOf(lines)),
      ...(exact && {
        'BLEU lost': rounded(task.bleuOf(exact) - task.bleuOf(lines)),
        'lines as float32': lines.filter((line, i) => line === exact[i]).length,
      }),
    };
    return [setup, row];
  });
  console.log(`${title}: ${task.sourceWords} source words`);
  console.table(Object.fromEntries(rows));
}

async function measure(size: Size, rounds: number, folder: string): Promise<Table> {
  const setups = chosenSetups();
  const task = await prepareTask(size, mkdtempSync(join(folder, size)));
  const programs = new Map<Setup, Program>();
  for (const setup of setups) programs.set(setup, await SETUPS[setup](task));

  const table: Table = {};
  for (const beam of BEAMS) {
    const runs: Runs = new Map(setups.map((setup) => [setup, []]));
    for (let round = 0; round < rounds; round++)
      for (const [setup, program] of programs) runs.get(setup)!.push(program(beam));
    const title = `${size}, beam ${beam}`;
    printRuns(title, runs, task);
    for (const [ours, peer] of COMPARED.filter((pair) => pair.every((setup) => runs.has(setup)))) {
      table[`${title}: ${ours}, over ${peer}`] = compare(
        runs.get(ours)!.map(({ seconds }, round) => ({
          ours: task.sourceWords / seconds,
          peer: task.sourceWords / runs.get(peer)![round].seconds,
        })),
      );
    }
  }
  return table;
}

const tiny = (folder: string): Promise<Table> => measure('tiny', ROUNDS, folder);
// One round of the base-size model takes minutes.
const base = (folder: string): Promise<Table> => measure('base', 1, folder);

export const translateParts = {
  translate: async (folder: string): Promise<Table> => ({
    ...(await tiny(folder)),
    ...(await base(folder)),
  }),
  'translate-tiny': tiny,
  'translate-base': base,
};
