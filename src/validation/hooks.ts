// Metrics that a user's code measures.
import { parse } from 'node:path';
import { importFile } from '../io/modules.js';
import type { Tensors } from '../models/custom/variables-model.js';
import { METRICS } from './options.js';

export interface HookContext {
  /** The smoothed weights, by name. They are the hook's own copies. */
  weights: Record<string, { shape: number[]; data: Float32Array }>;
  progress: { epoch: number; updates: number; labels: number };
  /** `learn-rate` after any decay or change. The warm-up and the other schedules scale it. */
  rate: number;
  /** Changes that from the end of this validation on. A resumed run keeps the new rate. */
  setRate(rate: number): void;
  /** For a translation model, with the search options of the run. */
  translate(lines: string[]): Promise<string[]>;
  /** For a custom model. The caller disposes of the result. */
  predict<Output extends Tensors = Tensors>(inputs: Tensors): Promise<Output>;
  /** Aborted when the score is no longer waited for, and at the end of the run. */
  signal: AbortSignal;
}

type Score = (context: HookContext) => number | Promise<number>;

/** A higher score is better, unless it says otherwise. */
export type ValidationHook = Score | { score: Score; lowerIsBetter?: boolean };

export interface NamedHook {
  name: string;
  score: Score;
  lowerIsBetter: boolean;
}

/** Those given in code, and then those of the modules, each named after its file. */
export async function loadHooks(
  given: Record<string, ValidationHook>,
  paths: string[],
): Promise<NamedHook[]> {
  const hooks = Object.entries(given).map(([name, hook]) => ({
    name,
    lowerIsBetter: false,
    ...(typeof hook === 'function' ? { score: hook } : hook),
  }));
  for (const path of paths) {
    const { default: score, lowerIsBetter } = await importFile(path, 'validation hook');
    hooks.push({
      name: parse(path).name,
      score: score as Score,
      lowerIsBetter: lowerIsBetter === true,
    });
  }
  const taken = new Set<string>(METRICS);
  for (const { name, score } of hooks) {
    // The name becomes part of a file's, and of a log line's fields.
    if (!/^[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u.test(name) || name in Object.prototype)
      throw new Error(`A hook cannot be named "${name}": use letters, digits, "-", "_" and "."`);
    if (taken.has(name)) throw new Error(`A hook cannot be named "${name}": another metric is`);
    if (typeof score !== 'function')
      throw new Error(
        `The hook ${name} must be a function, which a module gives as its default export`,
      );
    taken.add(name);
  }
  return hooks;
}
