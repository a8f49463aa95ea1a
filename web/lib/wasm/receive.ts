// Hands a .nfm file to the runtime as it arrives, so that no copy of it is left to make once it has.
import { MAX_FILE_BYTES } from '../bytes.js';
import { readInPieces } from '../download.js';
import { throwIfCancelled } from '../errors.js';
import { isResponse, openSource } from '../source.js';
import type { Source, TaskOptions } from '../types/index.js';
import type { Handle } from './contract.js';
import type { Engine } from './engine.js';
import type { RuntimeModule } from './native.js';

// For about this long the network's own buffers hold a download, which saves copying its start.
const BUFFERED_MILLISECONDS = 100;

/** Waits for the work to end, well or badly, but no longer than this. */
async function waitAtMost(milliseconds: number, work: Promise<unknown>): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  await Promise.race([
    Promise.allSettled([work]),
    new Promise((resolve) => (timer = setTimeout(resolve, milliseconds))),
  ]);
  clearTimeout(timer);
}

/** The caller releases the receiver. */
export async function receive(
  source: Source,
  options: TaskOptions,
  starting: Promise<Engine<RuntimeModule>>,
): Promise<Handle<'Receiver'>> {
  let started: Engine<RuntimeModule> | undefined;
  starting.then((engine) => (started = engine)).catch(() => undefined);
  const opened = await openSource(source, options);
  const mostBytes = isResponse(opened) ? MAX_FILE_BYTES : opened.length;
  // The pieces that came before the engine had started.
  const waiting = isResponse(opened) ? [] : [opened];
  let receiver: Handle<'Receiver'> | undefined;

  const catchUp = (engine: Engine<RuntimeModule>): Handle<'Receiver'> => {
    const taker = (receiver ??= engine.call((module) => module.createReceiver(mostBytes)));
    for (const piece of waiting.splice(0)) engine.call((module) => module.receive(taker, piece));
    return taker;
  };
  const take = (piece: Uint8Array): boolean => {
    if (!started) {
      waiting.push(piece.slice());
      return false;
    }
    const taker = catchUp(started);
    return started.call((module) => module.receive(taker, piece));
  };

  try {
    if (isResponse(opened)) {
      await waitAtMost(BUFFERED_MILLISECONDS, starting);
      await readInPieces(opened, options, take);
    }
    const engine = await starting;
    throwIfCancelled(options.signal);
    return catchUp(engine);
  } catch (error) {
    if (receiver) started?.release(receiver);
    throw error;
  }
}
