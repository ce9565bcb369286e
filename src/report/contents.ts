// What the page shows. assets/report.js draws it, and gets it as JSON, in which NaN is null.
import { formatTime, significant, sum, withCommas } from '../common/numbers.js';
import type { Curve } from './curve.js';
import type { History } from './history.js';

/** About two for each pixel of a wide chart. */
const MOST_POINTS = 3000;

export interface Chart {
  title: string;
  /** `run` is an index into the runs. One that has no such values has no line. */
  lines: { run: number; updates: number[]; values: (number | null)[] }[];
}

interface Cell {
  text: string;
  detail?: string;
}

export interface Contents {
  headings: string[];
  /** Each run has a cell under each heading. */
  runs: { name: string; notes: string[]; cells: Cell[] }[];
  charts: Chart[];
}

function cell(value: number | undefined, format: (value: number) => string = significant): Cell {
  if (value === undefined) return { text: '–' };
  return { text: Number.isNaN(value) ? 'NaN' : format(value) };
}

function finiteOf({ values }: Curve): number[] | undefined {
  const finite = values.filter(Number.isFinite);
  return finite.length > 0 ? finite : undefined;
}

/** Unlike a mean, it is not moved by the lines whose time includes a validation. */
function medianOf(curve: Curve): number | undefined {
  const sorted = finiteOf(curve)?.toSorted((a, b) => a - b);
  return sorted && (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function bestCell({ metrics }: History, name: string): Cell {
  const metric = metrics.get(name);
  const best = metric?.best.values.findLast(Number.isFinite);
  const update = metric?.scores.updates[metric.scores.values.indexOf(best ?? Number.NaN)];
  return { ...cell(best), ...(update !== undefined && { detail: `at ${withCommas(update)}` }) };
}

function cellsOf(history: History, metrics: string[]): Cell[] {
  const { epoch, cost, seconds, wordsPerSecond, staleness } = history.training;
  const times = finiteOf(seconds);
  return [
    cell(history.lastUpdate, withCommas),
    cell(epoch.values.at(-1)),
    cell(times && sum(times), formatTime),
    cell(cost.values.at(-1)),
    ...metrics.map((name) => bestCell(history, name)),
    cell(medianOf(wordsPerSecond), withCommas),
    cell(medianOf(staleness), (value) => value.toFixed(2)),
  ];
}

/** What a reader of the curves should know about a log. */
export function notesOn({ training: { cost }, isEmpty, rewinds, damage }: History): string[] {
  const firstBad = cost.updates[cost.values.findIndex(Number.isNaN)];
  return [
    cost.values.length === 0 && (isEmpty ? 'No cost or validation line' : 'No cost line'),
    firstBad !== undefined && `The cost is not finite at update ${withCommas(firstBad)}`,
    rewinds > 0 &&
      `Restarted ${rewinds === 1 ? 'once' : `${rewinds} times`}: lost updates are left out`,
    damage !== undefined && `The end of the file cannot be read: ${damage}`,
  ].filter((note) => note !== false);
}

export function contentsOf(logs: Map<string, History>): Contents {
  const histories = [...logs.values()];
  const metrics = [...new Set(histories.flatMap((history) => [...history.metrics.keys()]))];
  const chart = (title: string, curveOf: (history: History) => Curve | undefined): Chart => ({
    title,
    lines: histories
      .map(curveOf)
      .flatMap((curve, run) =>
        curve?.values.length ? [{ run, ...curve.thinned(MOST_POINTS) }] : [],
      ),
  });
  const bests = metrics.map((name) => `Best ${name}`);
  return {
    headings: ['Updates', 'Epoch', 'Time', 'Last cost', ...bests, 'Words/s', 'Staleness'],
    runs: [...logs].map(([name, history]) => ({
      name,
      notes: notesOn(history),
      cells: cellsOf(history, metrics),
    })),
    charts: [
      chart('Cost', ({ training }) => training.cost),
      ...metrics.map((name) =>
        chart(`Validation: ${name}`, (run) => run.metrics.get(name)?.scores),
      ),
      chart('Learning rate', ({ training }) => training.rate),
      chart('Words per second', ({ training }) => training.wordsPerSecond),
      chart('Staleness', ({ training }) => training.staleness),
      chart('Gradient norm', ({ training }) => training.gradientNorm),
    ].filter(({ lines }) => lines.some(({ values }) => values.some(Number.isFinite))),
  };
}
