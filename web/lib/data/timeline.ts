// Where a stream has come to: gives each frame its time, and the state that a recording starts from.
import { isRecord, isSize } from '../options.js';
import { taskOf } from '../tasks/table.js';
import { countOf } from '../tensor.js';
import type { Feeds, ModelInfo, Port, Sample, Tensor } from '../types/index.js';
import { fromNumbers } from './numbers.js';
import { guessPreprocessing } from './preprocessing.js';
import { isState } from './streaming.js';

export type Timed = Pick<Sample, 'time' | 'duration'>;

/** A size that the model leaves open is the batch, except that a cache of the past starts with no positions. */
export function zeroStateFor(port: Port, batch = 1): Tensor {
  const dims = port.dims.map((size, axis) => {
    if (typeof size === 'number') return size;
    return axis > 0 && (port.name + size).includes('past') && !size.includes('batch') ? 0 : batch;
  });
  return fromNumbers(port, dims, new Float32Array(countOf(dims)));
}

/** The first axis of the first feed whose port leaves that size open. */
function batchOf({ inputs }: ModelInfo, feeds: Feeds): number | undefined {
  const port = inputs.find(({ name, dims }) => dims.length > 1 && typeof dims[0] === 'string' && feeds[name]);
  const dims: unknown = port && feeds[port.name]!.dims;
  return Array.isArray(dims) && isSize(dims[0]) ? dims[0] : undefined;
}

export class Timeline {
  #frames = 0;

  private constructor(
    readonly info: ModelInfo,
    readonly statePorts: readonly Port[],
    readonly frameSeconds: number,
  ) {}

  /** Undefined unless the model is a stream. A caller who fixes the state in `fixed` has taken it in hand. */
  static of(info: ModelInfo, fixed: Feeds = {}): Timeline | undefined {
    const task = taskOf(info);
    const statePorts = info.inputs.filter((port) => isState(port, info));
    if (task.kind !== 'stream' || statePorts.some(({ name }) => Object.hasOwn(fixed, name))) return undefined;
    const sound = guessPreprocessing(info);
    const hopSeconds = sound?.kind === 'audio' ? (sound.hop ?? sound.length) / sound.sampleRate : undefined;
    return new Timeline(info, statePorts, task.frameSeconds ?? hopSeconds ?? 1);
  }

  /** The next frame starts a recording. */
  restart(): void {
    this.#frames = 0;
  }

  /** Whether a sample with feeds of these names passes the state by hand. */
  isByHand(names: readonly string[]): boolean {
    return this.statePorts.some(({ name }) => names.includes(name));
  }

  /** Whether the state is carried into this sample. One that has a time may hold a state too, which is replaced. */
  carries({ feeds = {}, time }: Timed & { readonly feeds?: Feeds }): boolean {
    return time !== undefined || (isRecord(feeds) && !this.isByHand(Object.keys(feeds)));
  }

  /** A frame that has no time yet follows the one before, unless it is an array's first row or holds its own state. */
  place<Frame extends Timed & { readonly feeds: Feeds; readonly row?: number }>(frame: Frame): Frame {
    const { feeds, time, row } = frame;
    if (!this.carries(frame)) return frame;
    if (row === 0) this.restart();
    const missing = this.statePorts.filter(({ name, optional }) => !optional && !Object.hasOwn(feeds, name));
    const first = missing.map((port): [string, Tensor] => [port.name, zeroStateFor(port, batchOf(this.info, feeds))]);
    const timed = time === undefined && { time: this.#frames++ * this.frameSeconds, duration: this.frameSeconds };
    return { ...frame, ...timed, feeds: { ...feeds, ...Object.fromEntries(first) } };
  }
}
