import { writeFileSync } from 'node:fs';
import { formatReference } from './options-reference.js';

writeFileSync(new URL('../docs/options.md', import.meta.url), formatReference());
