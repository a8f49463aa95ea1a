// Hands a file to a module as it arrives, so that JavaScript never holds it whole.
import type { OpenFile } from '../bytes.js';
import { throwIfCancelled } from '../errors.js';
import { openSource } from '../source.js';
import type { Source, TaskOptions } from '../types/index.js';
import type { Handle } from './contract.js';
import type { Engine, Outcome } from './engine.js';

/** How a module takes a file in. */
export interface Intake<Module, Receiver> {
  create(module: Module, file: OpenFile): Outcome<Receiver>;
  /** May tell that the file is whole with this piece. */
  take(module: Module, receiver: Receiver, piece: Uint8Array): Outcome<boolean | undefined>;
}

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
export async function receive<Module, Receiver extends Handle>(
  source: Source,
  options: TaskOptions,
  starting: Promise<Engine<Module>>,
  intake: Intake<Module, Receiver>,
): Promise<Receiver> {
  let started: Engine<Module> | undefined;
  starting.then((engine) => (started = engine)).catch(() => undefined);
  const file = await openSource(source, options);
  // The pieces that came before the engine had started.
  const waiting: Uint8Array[] = [];
  let receiver: Receiver | undefined;

  const catchUp = (engine: Engine<Module>): Receiver => {
    const taker = (receiver ??= engine.call((module) => intake.create(module, file)));
    for (const piece of waiting.splice(0)) engine.call((module) => intake.take(module, taker, piece));
    return taker;
  };
  try {
    await (file.isDownload ? waitAtMost(BUFFERED_MILLISECONDS, starting) : starting);
    await file.read((piece) => {
      if (!started) return void waiting.push(piece.slice());
      const taker = catchUp(started);
      return started.call((module) => intake.take(module, taker, piece));
    });
    const engine = await starting;
    throwIfCancelled(options.signal);
    return catchUp(engine);
  } catch (error) {
    if (receiver) started?.release(receiver);
    throw error;
  }
}
