// Hands a .nfm file to the runtime as it arrives, so that no copy of it is left to make once it has.
import { concatBytes, MAX_FILE_BYTES } from '../bytes.js';
import { readInPieces } from '../download.js';
import { fail, throwIfCancelled } from '../errors.js';
import { formatOf } from '../info.js';
import { isResponse, openSource } from '../source.js';
import type { Source, TaskOptions } from '../types/index.js';
import type { Engine } from './engine.js';
import type { ReceiverHandle, RuntimeModule } from './runtime.js';

const IDENTIFIER_END = 8;
// For about this long the network's own buffers hold a download, which saves copying its start.
const BUFFERED_MILLISECONDS = 100;

/** Words the commonest mistake. The runtime itself words the rest. */
function refuseUnconverted(start: Uint8Array): void {
  const format = formatOf(start);
  const startsWithIrVersion = start[0] === 0x08;
  if (format === 'nfm' || (format === 'onnx' && !startsWithIrVersion)) return;
  fail(
    'unknown-format',
    `this is ${format === 'onnx' ? 'an ONNX' : 'a TFLite'} model, and a session runs a .nfm; convert it with ` +
      `"npx netfold optimize model.${format} -o model.nfm", or with load(), optimize() and save() from "netfold"`,
  );
}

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
): Promise<ReceiverHandle> {
  let started: Engine<RuntimeModule> | undefined;
  starting.then((engine) => (started = engine)).catch(() => undefined);
  const opened = await openSource(source, options);
  const mostBytes = isResponse(opened) ? MAX_FILE_BYTES : opened.length;
  let start = isResponse(opened) ? new Uint8Array() : opened;
  // The pieces that came before the engine had started.
  const waiting = isResponse(opened) ? [] : [opened];
  let receiver: ReceiverHandle | undefined;

  const catchUp = (engine: Engine<RuntimeModule>): ReceiverHandle => {
    const taker = (receiver ??= engine.call((module) => module.createReceiver(mostBytes)));
    for (const piece of waiting.splice(0)) engine.call(() => taker.take(piece));
    return taker;
  };
  const take = (piece: Uint8Array): boolean => {
    if (start.length < IDENTIFIER_END) start = concatBytes([start, piece.subarray(0, IDENTIFIER_END)]);
    if (start.length >= IDENTIFIER_END) refuseUnconverted(start);
    if (!started) {
      waiting.push(piece.slice());
      return false;
    }
    const taker = catchUp(started);
    return started.call(() => taker.take(piece));
  };

  try {
    if (isResponse(opened)) {
      await waitAtMost(BUFFERED_MILLISECONDS, starting);
      await readInPieces(opened, options, take);
    }
    refuseUnconverted(start);
    const engine = await starting;
    throwIfCancelled(options.signal);
    return catchUp(engine);
  } catch (error) {
    if (receiver) started?.release(receiver);
    throw error;
  }
}
