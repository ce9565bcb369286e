// A program that every rank runs. It trains three times, and prints what it sees as a line of JSON.
import * as tf from '@tensorflow/tfjs-core';
import { Trainer } from '#dist/index.js';

const seen = { hooks: [], results: [], updates: 0 };
const hooks = {
  async total({ predict, weights }) {
    // Enough questions that every rank's device answers some.
    const answers = await Promise.all([1, 2, 3].map(() => predict(tf.zeros([1]))));
    const totals = [weights.tally.data, ...answers.map((answer) => answer.dataSync())];
    seen.hooks.push(totals.map((values) => values.reduce((a, b) => a + b)));
    return seen.hooks.at(-1)[0];
  },
};

for (const after of ['1e', 'refused', '2e']) {
  const own = after === 'refused' ? { seed: Number(process.env.OMPI_COMM_WORLD_RANK) } : { after };
  const trainer = new Trainer({ config: ['tally.yml'], ...own }, { hooks });
  trainer.on('update', () => seen.updates++);
  seen.results.push(await trainer.train().catch(({ message }) => message));
}
console.log(JSON.stringify(seen));
