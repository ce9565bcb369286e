import type { Logger } from 'pino';
import { onlyOnce } from '../../common/logger.js';
import { sum } from '../../common/numbers.js';
import type { Stopwatch, Tallies } from '../../common/stopwatch.js';
import { Phase } from './profile.js';

/** Jobs after which one can tell whether they are large enough to be efficient. */
const JOBS_TO_JUDGE = 200;

export interface JobReport {
  /** Where the job's time went, waits left out. */
  times: Tallies;
  /** Tensors alive after the job. */
  tensors: number;
  /** For the log. */
  notices: string[];
}

/** Takes in what devices report of their jobs, and logs what the user should know. */
export class JobReports {
  latest?: JobReport;
  /** Logs a backend's notice, once. */
  readonly notify: (message: string) => void;
  private jobs = 0;
  /** The share of fetching and pushing in each job's time, summed. */
  private movingShares = 0;

  constructor(
    private readonly logger: Logger,
    readonly stopwatch: Stopwatch,
  ) {
    this.notify = onlyOnce(logger);
  }

  receive(report: JobReport): void {
    this.latest = report;
    report.notices.forEach(this.notify);
    this.stopwatch.merge(report.times);
    const seconds = sum(Object.values(report.times).map((tally) => tally.seconds));
    const moving = sum([Phase.fetch, Phase.push].map((phase) => report.times[phase]?.seconds ?? 0));
    this.movingShares += moving / seconds;
    if (++this.jobs === JOBS_TO_JUDGE && this.movingShares > JOBS_TO_JUDGE / 2) {
      this.logger.warn(
        'Devices spend more time on fetching and pushing than on gradients. ' +
          'Raise mini-batch, mini-batch-words or optimizer-delay, or use fewer devices',
      );
    }
  }
}
