import type { UpdateRule } from '../update-rule.js';
import { adagrad } from './adagrad.js';
import { adam } from './adam.js';
import { muon } from './muon.js';
import { sgd } from './sgd.js';

/** An array that several rules of a run share is saved under the name that the first of them gives it. */
const rules = { adam, adagrad, muon, sgd };

export type RuleName = keyof typeof rules;
export const RULES: Record<RuleName, UpdateRule> = rules;
export const RULE_NAMES = Object.keys(RULES) as RuleName[];
