#!/usr/bin/env node
import { exitAfter } from '../dist/cli/exit.js';
import { main } from '../dist/cli/main.js';

await exitAfter(() => main(process.argv.slice(2)));
