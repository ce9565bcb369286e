// An option is idle if it was changed, but the rest of the run leaves it without effect. The log says so.
import type { Declarations } from './option.js';

/** Says why an option has no effect, if it has none. `Run` is the options, and facts beside them. */
export type IdleRule<Run = never> = (run: Run) => string | false | undefined;

/** What the idle rules of training may ask about a run, beside its options. */
export interface Circumstances {
  resumes: boolean;
  /** Whether a pretrained model has every tensor. */
  isAllPretrained: boolean;
  /** The built-in metrics that are measured. */
  metrics: string[];
  /** The names of the validation hooks, from modules and from the API. */
  hooks: string[];
  gpus: number;
  /** Whether a gradient can miss an update. */
  canBeLate: boolean;
}

export type IdleOption = { name: string; reason: string };

/** The same declarations, each with `rule` before its own idle rules. */
export function idleWhen<D extends Declarations>(rule: IdleRule, declarations: D): D {
  const entries = Object.entries(declarations).map(([name, option]) => [
    name,
    { ...option, idle: [rule, ...(option.idle ?? [])] },
  ]);
  return Object.fromEntries(entries);
}

/** A line for the log for each reason. */
export function noEffectNotes(idle: IdleOption[]): string[] {
  const names = new Map<string, string[]>();
  for (const { name, reason } of idle) names.set(reason, [...(names.get(reason) ?? []), name]);
  return [...names].map(([reason, some]) => `No effect from ${some.join(', ')}: ${reason}`);
}

/** Asks the rules of each option that `given` changes. `run` must have all that those rules read. */
export function idleNotes(
  declarations: Declarations,
  given: Record<string, unknown>,
  run: object,
): string[] {
  const idle = Object.entries(declarations).flatMap(([name, option]) => {
    const isChanged = name in given && String(given[name]) !== String(option.default);
    const reason = isChanged && option.idle?.map((rule) => rule(run as never)).find(Boolean);
    return reason ? { name, reason } : [];
  });
  return noEffectNotes(idle);
}
