import type { LayoutJobs } from '../graph/layout.worker.js';
import { Remote } from './rpc.js';
import type { TesterJobs } from './tester.worker.js';
import type { WorkshopJobs } from './workshop.worker.js';
import type { WriterJobs } from './writer.worker.js';

const startWorkshop = (): Worker => new Worker(new URL('./workshop.worker.ts', import.meta.url), { type: 'module' });

/** Long work on whole models. */
export const workshop = new Remote<WorkshopJobs>(startWorkshop);

/** Looks for the preprocessing unasked, and so may be ended at any time. */
export const scout = new Remote<WorkshopJobs>(startWorkshop);

/** Short work on single examples, which should not wait for the workshop. */
export const tester = new Remote<TesterJobs>(
  () => new Worker(new URL('./tester.worker.ts', import.meta.url), { type: 'module' }),
);

/** Generates and transcribes under Test. Stop ends it, so it is not the tester. */
export const writer = new Remote<WriterJobs>(
  () => new Worker(new URL('./writer.worker.ts', import.meta.url), { type: 'module' }),
);

export const draughtsman = new Remote<LayoutJobs>(
  () => new Worker(new URL('../graph/layout.worker.ts', import.meta.url), { type: 'module' }),
);
