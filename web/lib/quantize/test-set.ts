// Keeps some samples from the quantizer, so that the verdict is on data that had no say in the result.
import type { CarriedSample } from '../state/carry.js';
import { ENOUGH_SAMPLES } from '../verdict/reasons.js';

export interface TestSample {
  readonly sample: CarriedSample;
  /** False for a frame that is only run to bring the state to those after it. */
  readonly isScored: boolean;
}

interface Entry {
  readonly sample: CarriedSample;
  readonly isHeld: boolean;
}

const HOLD_EVERY = 4;
/** Neighbouring frames are much alike, so a stream is held out in stretches. */
const STRETCH = 32;
const MOST_BYTES = 256 << 20;
const MOST_HELD = 200;
const MOST_FRAMES = 8000;
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

function bytesOf({ feeds, hiddenState }: CarriedSample): number {
  return Object.values({ ...feeds, ...hiddenState }).reduce((sum, { data }) => sum + data.byteLength, 1);
}

/** The caller may fill its tensors anew for the next sample. */
function copyOf(sample: CarriedSample): CarriedSample {
  const feeds = Object.entries(sample.feeds).map(([name, tensor]) => [name, { ...tensor, data: tensor.data.slice() }]);
  return { ...sample, feeds: Object.fromEntries(feeds) as CarriedSample['feeds'] };
}

export class TestSet {
  #entries: Entry[] = [];
  #offered = 0;

  /** With fewer than `enough` held out, all are given back, and the verdict is on samples that the quantizer saw. */
  constructor(readonly enough = ENOUGH_SAMPLES) {}

  get isHeldOut(): boolean {
    return this.#entries.filter(({ isHeld }) => isHeld).length >= this.enough;
  }

  /** Gives the sample that is now the quantizer's, if any: this one, or one that was held before. */
  offer(sample: CarriedSample): CarriedSample | undefined {
    const position = this.#offered++;
    const affordable = Math.max(MOST_BYTES / bytesOf(sample), HOLD_EVERY);
    const isFrame = sample.time !== undefined;
    const isHeld = Math.floor(position / (isFrame ? STRETCH : 1)) % HOLD_EVERY === HOLD_EVERY - 1;
    if (!isFrame && this.isHeldOut) {
      this.#entries = this.#entries.filter((entry) => entry.isHeld);
      if (!isHeld) return sample;
    }
    const most = isFrame ? MOST_FRAMES : this.isHeldOut ? Math.max(MOST_HELD, this.enough) : Infinity;
    if (this.#entries.length >= Math.min(most, affordable)) return isHeld && !isFrame ? this.#swap(sample) : sample;
    this.#entries.push({ sample: copyOf(sample), isHeld });
    return isHeld ? undefined : sample;
  }

  /** Keeps a full set an even draw from all the data, as a reservoir does. */
  #swap(sample: CarriedSample): CarriedSample | undefined {
    const seen = this.#offered / HOLD_EVERY;
    const spare = this.#entries.findIndex(({ isHeld }) => !isHeld);
    const place = spare >= 0 ? spare : Math.floor(((seen * GOLDEN_RATIO) % 1) * seen);
    const replaced = this.#entries[place];
    if (!replaced) return sample;
    this.#entries[place] = { sample: copyOf(sample), isHeld: true };
    return replaced.isHeld ? replaced.sample : undefined;
  }

  /** After the last sample: those that go to the quantizer after all. */
  givenBack(): CarriedSample[] {
    return this.isHeldOut ? [] : this.#entries.filter(({ isHeld }) => isHeld).map(({ sample }) => sample);
  }

  /** In their order. */
  samples(): TestSample[] {
    const { isHeldOut } = this;
    return this.#entries
      .map(({ sample, isHeld }) => ({ sample, isScored: isHeld || !isHeldOut }))
      .filter(({ sample, isScored }) => isScored || sample.time !== undefined);
  }
}
