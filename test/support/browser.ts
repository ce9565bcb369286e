import { chromium } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { findProgram } from './tools.js';

/** A page in Chromium, for one test. */
export async function openBrowser({ skip }) {
  const executablePath = findProgram('chromium');
  skip(!executablePath, 'put chromium on the PATH');
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic'],
  });
  onTestFinished(() => browser.close());
  return browser.newPage();
}
