// Which tensors are updated by which rule.
import type { Range } from '../common/ranges.js';
import {
  choice,
  flag,
  list,
  type Option,
  parseFields,
  real,
  text,
  type Values,
} from '../config/option.js';
import { parseYaml } from '../io/yaml.js';
import type { Layout } from '../models/layout.js';
import type { ParameterSpec } from '../models/model.js';
import { RULE_NAMES } from './rules/registry.js';

const settings = {
  optimizer: choice(RULE_NAMES, 'adam', ''),
  'learn-rate': real(0, ''),
  betas: list(real(0, '', { below: 1 }), [], 2),
  momentum: real(0, '', { below: 1 }),
  rho: real(0, '', { below: 1 }),
  'rate-decay': real(0, ''),
  epsilon: real(0, ''),
  'weight-decay': real(0, ''),
  'bias-correction': flag(true, ''),
  frozen: flag(false, ''),
};

/** The tensors whose names fit `match`, where `*` is any text, and what differs for them. */
export type ParameterGroup = { match: string | string[] } & Partial<Values<typeof settings>>;

const patternList = list(text('', ''));

export const parameterGroupsOption: Option<ParameterGroup[]> = {
  parse(value) {
    // A flag has the list as YAML text.
    const given = typeof value === 'string' ? parseYaml(`groups: ${value}`).groups : value;
    if (!Array.isArray(given)) return undefined;
    const groups = given.map((group) => parseFields({ match: patternList, ...settings }, group));
    return groups.every((group) => group?.match?.length) ? (groups as ParameterGroup[]) : undefined;
  },
  expected: `a list of mappings, each with "match" and any of ${Object.keys(settings).join(', ')}`,
  default: [],
  help: 'Other optimizer settings for the tensors whose names match a pattern, as in [{match: "encoder_*", frozen: true}]. The first group that matches counts',
  form: 'value',
  own: true,
};

/** Linear in the name, however many stars the pattern has. */
function fits(pattern: string, name: string): boolean {
  const [head, ...parts] = pattern.split('*');
  const tail = parts.pop();
  if (tail === undefined) return name === head;
  let at = head.length;
  for (const part of parts) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.startsWith(head) && name.endsWith(tail) && name.length - tail.length >= at;
}

/** The first group that matches, or -1. */
export function groupOf(name: string, groups: ParameterGroup[]): number {
  return groups.findIndex(({ match }) => [match].flat().some((pattern) => fits(pattern, name)));
}

/** The same tensors, with those of frozen groups marked so. Throws for a pattern that fits none. */
export function withFrozen(parameters: ParameterSpec[], groups: ParameterGroup[]): ParameterSpec[] {
  const patterns = groups.flatMap(({ match }) => match);
  const idle = patterns.find((pattern) => !parameters.some(({ name }) => fits(pattern, name)));
  if (idle !== undefined) {
    const some = parameters.slice(0, 4).map(({ name }) => name);
    throw new Error(
      `"${idle}" in "parameter-groups" matches no tensor. Their names are like ${some.join(', ')}`,
    );
  }
  return parameters.map((spec) =>
    groups[groupOf(spec.name, groups)]?.frozen ? { ...spec, frozen: true } : spec,
  );
}

/** The ranges that count in the gradient's norm: all but state, cut where the group changes. */
export function measuredRanges({ slots, size }: Layout, groups: ParameterGroup[]): Range[] {
  const ranges: (Range & { group: number })[] = [];
  for (const [i, { name, begin, isState, frozen }] of slots.entries()) {
    if (isState && !frozen) continue;
    const group = groupOf(name, groups);
    const end = slots[i + 1]?.begin ?? size;
    const last = ranges.at(-1);
    if (last?.group === group && last.end === begin) last.end = end;
    else ranges.push({ begin, end, group });
  }
  return ranges;
}
