// Looks at a few items of the data before all are read.
import { kindOf } from '../errors.js';
import { readSource } from '../source.js';
import type { Media } from '../types/index.js';
import { decodedKindOf, decodeImage } from './decode.js';

interface Item {
  readonly media?: unknown;
}

/** A stream whose first items can be seen without being used up. */
export class LookAhead<Each extends Item> implements AsyncIterable<Each> {
  readonly seen: Each[] = [];

  constructor(readonly source: AsyncGenerator<Each, void>) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<Each, void> {
    try {
      while (this.seen.length > 0) yield this.seen.shift()!;
      yield* this.source;
    } finally {
      await this.source.return();
    }
  }
}

/** Up to `count` indices below `length`, evenly spread, in an order that keeps every start of it spread too. */
function spreadIndices(length: number, count: number): number[] {
  const taken = Math.min(length, count);
  const mirrored = (i: number): number => parseInt(i.toString(2).padStart(20, '0').split('').reverse().join(''), 2);
  const order = [...Array(taken).keys()].sort((a, b) => mirrored(a) - mirrored(b));
  return order.map((i) => Math.floor((i * length) / taken));
}

/** A response can be read only once, and a stream may draw its next picture over this one. */
async function lasting<Each extends Item>(item: Each, isStreamed: boolean): Promise<Each> {
  const media = item.media as Media;
  try {
    if (kindOf(media) === 'Response') return { ...item, media: await readSource((media as Response).clone()) };
    if (!isStreamed || decodedKindOf(media) !== 'image') return item;
    const { width, height, data } = await decodeImage(media);
    return { ...item, media: { width, height, data: data.slice() } };
  } catch {
    // It fails again when its turn comes, and is reported then.
    return item;
  }
}

/** Of a list, items from all over it. Of a stream, the first. */
export async function* peekAt<Each extends Item>(
  items: Each[] | LookAhead<Each>,
  count: number,
): AsyncGenerator<Each, void> {
  if (Array.isArray(items)) {
    for (const i of spreadIndices(items.length, count)) yield (items[i] = await lasting(items[i]!, false));
    return;
  }
  for (let i = 0; i < count; i++) {
    if (i === items.seen.length) {
      const next = await items.source.next();
      if (next.done) return;
      items.seen.push(await lasting(next.value, true));
    }
    yield items.seen[i]!;
  }
}
