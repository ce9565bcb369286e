// The steps of a check, in order, and the time that each has.
import { sum } from '#dist/common/numbers.js';
import { addons } from './steps/addons.js';
import { demo } from './steps/demo.js';
import { doctor } from './steps/doctor.js';
import { machine } from './steps/machine.js';
import { graphgroupSpeed, peerSpeed, profile } from './steps/speed.js';
import { kernels, marian, training } from './steps/tests.js';
import type { Step } from './step.js';

/** What `--only` can name. */
export const PARTS = [
  'doctor',
  'kernels',
  'marian',
  'training',
  'demo',
  'speed',
  'profile',
] as const;
export type Part = (typeof PARTS)[number];

/** Steps that run at the same time. */
export interface Stage {
  steps: Step[];
  /** The share of the time limit by which it must have ended. What it leaves goes to the next. */
  endsBy: number;
}

/** Steps that are timed run alone. The weights are about the seconds that each stage may take. */
export function planStages(parts: readonly Part[]): Stage[] {
  const wanted = (steps: Partial<Record<Part, Step>>): Step[] =>
    PARTS.flatMap((part) => (parts.includes(part) && steps[part]) || []);
  const stages = [
    { weight: 25, steps: [machine] },
    { weight: 140, steps: [addons] },
    { weight: 110, steps: wanted({ doctor, kernels, marian, training, demo }) },
    { weight: 35, steps: wanted({ speed: graphgroupSpeed('bfloat16') }) },
    { weight: 45, steps: wanted({ speed: peerSpeed('bfloat16') }) },
    { weight: 35, steps: wanted({ profile }) },
    { weight: 35, steps: wanted({ speed: graphgroupSpeed('float32') }) },
    { weight: 35, steps: wanted({ speed: peerSpeed('float32') }) },
  ].filter(({ steps }) => steps.length > 0);
  const weights = stages.map(({ weight }) => weight);
  return stages.map(({ steps }, i) => ({
    steps,
    endsBy: sum(weights.slice(0, i + 1)) / sum(weights),
  }));
}
