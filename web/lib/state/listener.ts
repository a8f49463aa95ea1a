// Takes one sound or sequence of frames after another through a session that keeps its state inside.
import type { Fed, Feeder } from '../data/feeder.js';
import { fail, throwIfCancelled } from '../errors.js';
import { isSource, readSource } from '../source.js';
import { isFeeds } from '../tensor.js';
import type { Feeds, Media, MediaByInput, PredictInput, Session } from '../types/index.js';

type Piece = Media | MediaByInput | Feeds;

export function piecesOf(input: PredictInput): Iterable<Piece> | AsyncIterable<Piece> {
  const isSequence =
    typeof input === 'object' &&
    input !== null &&
    !isSource(input) &&
    (Symbol.iterator in input || Symbol.asyncIterator in input);
  return isSequence ? input : [input];
}

export class Listener {
  /** Ends when the calls so far have, however they did. */
  #idle: Promise<unknown> = Promise.resolve();

  constructor(
    readonly session: Session,
    readonly feeder: Feeder,
  ) {}

  /** Gives `run` each frame. Calls take turns, since they share the state. */
  hear(input: PredictInput, signal: AbortSignal | undefined, run: (frame: Fed) => Promise<void>): Promise<void> {
    const heard = this.#idle.then(() => this.#hear(input, signal, run));
    // Whatever follows a failure has missed frames, so it starts a recording.
    this.#idle = heard.catch(() => this.feeder.restart());
    return heard;
  }

  async #hear(input: PredictInput, signal: AbortSignal | undefined, run: (frame: Fed) => Promise<void>): Promise<void> {
    const { feeder, session } = this;
    feeder.timeline?.restart();
    let isEmpty = true;
    for await (const piece of piecesOf(input)) {
      throwIfCancelled(signal);
      isEmpty = false;
      const frames = isFeeds(piece)
        ? [feeder.place({ feeds: piece })]
        : feeder.feed(isSource(piece) ? await readSource(piece, { signal }) : piece);
      for await (const frame of frames) {
        if (frame.time === 0) session.reset();
        await run(frame);
      }
    }
    if (isEmpty) fail('invalid-input', 'the stream has no frames');
  }
}
