// The report of a check, in Markdown. Its file is written again at every change.
import { lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export type State = 'not run' | 'running' | 'passed' | 'skipped' | 'FAILED';

/** What one step has found so far. */
export interface Section {
  readonly title: string;
  state: State;
  seconds: number;
  /** One line, for the table at the top. */
  summary: string;
  details: string[];
}

export class Report {
  private readonly sections: Section[] = [];
  private readonly notes: string[] = [];
  private verdict = 'The check has not finished.';

  constructor(
    readonly path: string,
    private readonly title: string,
  ) {
    mkdirSync(dirname(path), { recursive: true });
    if (lstatSync(path, { throwIfNoEntry: false })?.isFile() === false)
      throw new Error(`${path} is not a plain file`);
    this.write();
  }

  get hasFailures(): boolean {
    return this.sections.some(({ state }) => state !== 'passed' && state !== 'skipped');
  }

  addSection(title: string): Section {
    const section: Section = { title, state: 'not run', seconds: 0, summary: '', details: [] };
    this.sections.push(section);
    return section;
  }

  update(section: Section, changes: Partial<Section>): void {
    Object.assign(section, changes);
    this.save();
  }

  /** A sentence that the reader must not miss. It stands above the table. */
  note(sentence: string): void {
    this.notes.push(sentence);
    this.save();
  }

  conclude(verdict: string): void {
    this.verdict = verdict;
    this.save();
  }

  formatOverview(): string {
    const rows = this.sections.map(({ title, state, seconds, summary }) => [
      title,
      state,
      seconds.toFixed(0),
      summary.replaceAll('|', '\\|'),
    ]);
    const table = [['Step', 'Result', 'Seconds', 'Summary'], Array(4).fill('---'), ...rows];
    const lines = table.map((cells) => `| ${cells.join(' | ')} |`);
    return [`**${this.verdict}**`, ...this.notes, lines.join('\n')].join('\n\n');
  }

  private format(): string {
    const details = this.sections
      .filter((section) => section.details.length > 0)
      .map((section) => [`## ${section.title}\n`, '```text', ...section.details, '```'].join('\n'));
    return `${[`# ${this.title}`, this.formatOverview(), ...details].join('\n\n')}\n`;
  }

  /** Whoever reads the report meanwhile, or after a full disk or a kill, finds a whole one. */
  private write(): void {
    const unfinished = `${this.path}.${process.pid}.tmp`;
    try {
      writeFileSync(unfinished, this.format());
      renameSync(unfinished, this.path);
    } finally {
      rmSync(unfinished, { force: true });
    }
  }

  private save(): void {
    try {
      this.write();
    } catch (error) {
      // A disk that is full now may have room again once a step has removed its files.
      console.error(`The report could not be written: ${(error as Error).message}`);
    }
  }
}
