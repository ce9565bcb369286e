// The rule of a parameter group, with its hyperparameters.
import type { OptimizerOptions } from './options.js';
import type { ParameterGroup } from './parameter-groups.js';
import { RULE_NAMES, type RuleName, RULES } from './rules/registry.js';
import type { Configuration, UpdateRule } from './update-rule.js';

export interface ConfiguredRule extends Configuration, UpdateRule {
  name: RuleName;
  /** Of the scheduled rate. */
  rateShare: number;
  /** For the tensors that this rule does not suit. */
  fallback?: ConfiguredRule;
}

function requireSetting(key: string, name: RuleName): void {
  const takers = RULE_NAMES.filter((each) => RULES[each].groupSettings?.includes(key));
  if (takers.length === 0 || takers.includes(name)) return;
  const any = new Intl.ListFormat('en-GB', { type: 'disjunction' }).format(takers);
  throw new Error(`"${key}" in "parameter-groups" needs the optimizer ${any}, not ${name}`);
}

export function configureRule(
  options: OptimizerOptions & { 'learn-rate': number },
  group: Partial<ParameterGroup> = {},
): ConfiguredRule {
  const name = group.frozen ? 'sgd' : (group.optimizer ?? options.optimizer);
  const settings = Object.entries(group).filter(([, value]) => value !== undefined);
  if (!group.frozen) for (const [key] of settings) requireSetting(key, name);
  const rate = group.frozen ? 0 : group['learn-rate'];
  if (rate && options['learn-rate'] === 0)
    throw new Error(
      'A group\'s rate follows "learn-rate", which must be above 0. Freeze the other tensors instead',
    );
  // The run's rule names the params, and a group with another rule inherits those that it knows.
  const params = RULES[options.optimizer].params.map((key, i) => [
    key,
    options['optimizer-params'][i],
  ]);
  const { only } = RULES[name];
  return {
    ...RULES[name],
    ...RULES[name].configure({ ...options, ...Object.fromEntries([...params, ...settings]) }),
    name,
    fallback: only && configureRule(options, { ...group, optimizer: only.otherwise }),
    rateShare: rate === undefined ? 1 : rate && rate / options['learn-rate'],
  };
}
