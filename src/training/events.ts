/** An update has reached the weights, or has been skipped. */
export interface UpdateEvent {
  /** Counted from 1, those before a resume included. */
  update: number;
  epoch: number;
  /** The mean for each label: a target word, or a custom model's example. */
  cost: number;
  labels: number;
  rate: number;
  /** For each label, before clipping. */
  gradientNorm: number;
  /** The mean over its gradients, in updates. */
  staleness: number;
  /** Whether it was thrown away because it was not finite. */
  skipped: boolean;
  /** How much of the run is done, from 0 to 1, if `after` and the data tell. */
  done?: number;
  /** @internal The means of the other metrics of a model that was given to `fit`. */
  metrics?: number[];
}

/** An epoch has been handed out to its end. */
export interface EpochEvent {
  epoch: number;
  examples: number;
}

/** A metric or a hook has been measured on the weights of an update. */
export interface ValidationEvent {
  metric: string;
  value: number;
  isBest: boolean;
  update: number;
  /** The epoch that the update belongs to. */
  epoch: number;
}

/** A metric or a hook has given no score for the weights of an update. */
export interface ValidationFailure {
  metric: string;
  message: string;
  update: number;
  epoch: number;
}

/** A checkpoint is on the disk. */
export interface CheckpointEvent {
  model: string;
  update: number;
}

/** The best value that a metric has had, also before a resume. */
export interface BestScore {
  value: number;
  /** Unknown if the checkpoint that was resumed does not tell. */
  update?: number;
  epoch?: number;
  /** The model of that update, if `keep-best` has saved it. */
  file?: string;
}

export interface TrainingResult {
  /** Updates in the model, those before a resume included. */
  updates: number;
  /** The latest value of each validation metric. */
  metrics: Record<string, number>;
  /** The same scores, each with the update and the epoch that it belongs to. */
  scores: Record<string, ValidationEvent>;
  best: Record<string, BestScore>;
  /** Each time that a metric gave no score. */
  failures: ValidationFailure[];
  /** Why training ended. Only a callback of `fit` gives `callback`. */
  reason: 'after' | 'early-stopping' | 'end-of-data' | 'signal' | 'callback';
  /** Whether the signal ended training. The run can be resumed. */
  interrupted: boolean;
}

export interface TrainerEvents {
  update: [UpdateEvent];
  epoch: [EpochEvent];
  validation: [ValidationEvent];
  validationFailure: [ValidationFailure];
  checkpoint: [CheckpointEvent];
}

export type Emit = <Name extends keyof TrainerEvents>(
  name: Name,
  event: TrainerEvents[Name][0],
) => void;
