import { PIECE_BYTES } from './bytes.js';
import { fail, rethrowKnown } from './errors.js';
import type { Source } from './types/index.js';
import type { Engine } from './wasm/engine.js';
import type { OptimizerModule, Saved } from './wasm/native.js';
import { Owned } from './wasm/owned.js';

/** Up to this size, a second copy costs less than a stream does. */
const SMALL_FILE_BYTES = 128 * 2 ** 20;

/** A model's file, which can be read once. Until then it only shares the model's weights. */
export class SavedFile {
  readonly #owned: Owned<{ engine: Engine<OptimizerModule>; handle: Saved['handle'] }>;
  #left: number;

  constructor(engine: Engine<OptimizerModule>, { size, handle }: Saved) {
    this.#owned = new Owned('file', { engine, handle }, (state) => state.engine.release(state.handle));
    this.#left = size;
  }

  #read(most: number): Uint8Array<ArrayBuffer> {
    const { engine, handle } = this.#owned.state;
    try {
      const piece = new Uint8Array(Math.min(most, this.#left));
      engine.call((module) => module.readSaved(handle, piece));
      this.#left -= piece.length;
      if (this.#left === 0) this.#owned.dispose();
      return piece;
    } catch (error) {
      this.#owned.dispose();
      rethrowKnown(error);
      return fail('out-of-memory', 'the file is too large to hold whole; use saveAsStream', error);
    }
  }

  bytes(): Uint8Array<ArrayBuffer> {
    return this.#read(Infinity);
  }

  stream(): ReadableStream<Uint8Array<ArrayBuffer>> {
    return new ReadableStream({
      pull: (controller) => (this.#left > 0 ? controller.enqueue(this.#read(PIECE_BYTES)) : controller.close()),
      cancel: () => this.#owned.dispose(),
    });
  }

  source(): Source {
    return this.#left <= SMALL_FILE_BYTES ? this.bytes() : new Response(this.stream());
  }
}
