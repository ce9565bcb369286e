// A vitest reporter that prints a line as each test begins and ends, so that a hang loses no result.
import type { TestCase } from 'vitest/node';

export const EVENT_PREFIX = 'test event: ';

export interface TestEvent {
  name: string;
  state: 'pending' | 'passed' | 'skipped' | 'failed';
  /** Why it failed or was skipped. */
  reasons: string[];
}

function print(event: TestEvent): void {
  console.log(`${EVENT_PREFIX}${JSON.stringify(event)}`);
}

export default class TestEvents {
  onTestCaseReady({ fullName }: TestCase): void {
    print({ name: fullName, state: 'pending', reasons: [] });
  }

  onTestCaseResult(test: TestCase): void {
    const result = test.result();
    const reasons =
      result.state === 'skipped'
        ? [result.note ?? []].flat()
        : (result.errors ?? []).map(({ message, diff }) => [message, diff ?? ''].join('\n').trim());
    print({ name: test.fullName, state: result.state, reasons });
  }
}
