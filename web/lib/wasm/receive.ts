// Hands a .nfm file to the runtime as it arrives, so that no copy of it is left to make once it has.
import { fail, throwIfCancelled } from '../errors.js';
import { formatOf } from '../info.js';
import { concatBytes, isResponse, MAX_FILE_BYTES, openSource, readInPieces } from '../source.js';
import type { Source, TaskOptions } from '../types/index.js';
import type { Engine } from './engine.js';
import type { ReceiverHandle, RuntimeModule } from './runtime.js';

const IDENTIFIER_END = 8;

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

  let receiver: ReceiverHandle | undefined;
  const hand = (engine: Engine<RuntimeModule>, pieces: Uint8Array[]): ReceiverHandle => {
    const taker = (receiver ??= engine.call((module) => module.createReceiver(mostBytes)));
    for (const piece of pieces) engine.call(() => taker.take(piece));
    return taker;
  };
  // What comes before the engine has started waits here, so that the download never does.
  const waiting = isResponse(opened) ? [] : [opened];
  let start = waiting[0]?.subarray(0, IDENTIFIER_END) ?? new Uint8Array();
  try {
    if (isResponse(opened)) {
      await readInPieces(opened, options, (piece) => {
        if (start.length < IDENTIFIER_END) start = concatBytes([start, piece.subarray(0, IDENTIFIER_END)]);
        if (start.length >= IDENTIFIER_END) refuseUnconverted(start);
        return started ? hand(started, [...waiting.splice(0), piece]) : waiting.push(piece.slice());
      });
    }
    refuseUnconverted(start);
    const engine = await starting;
    throwIfCancelled(options.signal);
    return hand(engine, waiting);
  } catch (error) {
    if (receiver) started?.release(receiver);
    throw error;
  }
}
