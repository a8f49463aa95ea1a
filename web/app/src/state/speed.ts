import { signal } from '@preact/signals';
import { orderOf } from '../recipe.js';
import { workshop } from '../work/remotes.js';
import type { Order, Speed } from '../work/types.js';
import { messageOf } from './notice.js';
import { enqueue, type JobContext } from './queue.js';
import { changeDraft, recipe } from './store.js';

export const threads = signal(1);

export async function timeFolding(order: Order, context: JobContext, count = threads.value): Promise<Speed> {
  try {
    return await workshop.call('time', { ...order, threads: count }, context);
  } catch (error) {
    context.signal.throwIfAborted();
    return { failure: messageOf(error) };
  }
}

export function measureSpeed(count: number): void {
  void enqueue({ kind: 'speed', doing: 'measuring speed', failure: 'Timing failed' }, async (context) => {
    const timed = recipe.value;
    if (!timed) return;
    const speed = await timeFolding(orderOf(timed), context, count);
    threads.value = count;
    return changeDraft(({ model }) => ({ model: model === timed.model ? { ...model, speed } : model }));
  });
}
