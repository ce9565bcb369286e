const CHECKS = 10;

/**
 * `work`, unless so many seconds pass with no change of `pulse`: then it rejects with the `complaint`.
 * It counts checks rather than time, so a machine that was suspended blames nobody.
 */
export async function watched<T>(
  work: Promise<T>,
  seconds: number,
  complaint: string,
  pulse = (): number => 0,
): Promise<T> {
  if (seconds === 0) return work;
  let timer: NodeJS.Timeout | undefined;
  const stuck = new Promise<never>((_, reject) => {
    let last = pulse();
    let silent = 0;
    const check = (): void => {
      const now = pulse();
      silent = now === last ? silent + 1 : 0;
      last = now;
      if (silent === CHECKS) reject(new Error(complaint));
    };
    // Node takes a longer interval than this for one millisecond.
    timer = setInterval(check, Math.min((1000 * seconds) / CHECKS, 2 ** 31 - 1));
  });
  try {
    return await Promise.race([work, stuck]);
  } finally {
    clearInterval(timer);
  }
}
