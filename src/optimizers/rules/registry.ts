import type { UpdateRule } from '../update-rule.js';
import { adadelta } from './adadelta.js';
import { adagrad } from './adagrad.js';
import { adam } from './adam.js';
import { adamax } from './adamax.js';
import { momentum, nesterov } from './momentum.js';
import { muon } from './muon.js';
import { centeredRmsprop, rmsprop } from './rmsprop.js';
import { sgd } from './sgd.js';

/** An array that several rules of a run share is saved under the name that the first of them gives it. */
const rules = {
  adam,
  adagrad,
  muon,
  sgd,
  momentum,
  nesterov,
  rmsprop,
  'centered-rmsprop': centeredRmsprop,
  adamax,
  adadelta,
};

export type RuleName = keyof typeof rules;
export const RULES: Record<RuleName, UpdateRule> = rules;
export const RULE_NAMES = Object.keys(RULES) as RuleName[];
