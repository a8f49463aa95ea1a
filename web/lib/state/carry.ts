// Takes a model through a stream's samples with the state carried, for calibrating, comparing and judging it.
import { fromNumbers, toFloat32 } from '../data/numbers.js';
import type { Timed } from '../data/timeline.js';
import { createSession } from '../runtime.js';
import { encodeFeeds } from '../tensor.js';
import type { Model, Port, Sample, Session, Tensor, Tensors } from '../types/index.js';
import { KEEPS, type OwnSessionOptions } from './inside.js';

export interface CarriedSample extends Sample {
  /** The state that the model's source hides, which is no part of `feeds`. */
  readonly hiddenState?: Tensors;
}

/** Gives each run the outputs that the model's callers see. Runs must not overlap. */
export interface Runner {
  readonly session: Session;
  /** The bytes of the model's .nfm file. */
  readonly fileSize: number;
  run(sample: CarriedSample): Promise<Tensors>;
  dispose(): void;
}

function follows({ time }: Timed, before: Timed | undefined): boolean {
  if (time === undefined || time === 0 || before?.time === undefined) return false;
  if (before.duration === undefined) return time > before.time;
  return Math.abs(time - before.time - before.duration) < before.duration / 2;
}

function only(tensors: Tensors, ports: readonly Port[]): Tensors {
  return Object.fromEntries(
    ports.flatMap(({ name }) => (Object.hasOwn(tensors, name) ? [[name, tensors[name]!]] : [])),
  );
}

function convert(tensor: Tensor, from: Port, to: Port): Tensor {
  const isAlike = from.type === to.type && JSON.stringify(from.quantization) === JSON.stringify(to.quantization);
  return isAlike ? tensor : fromNumbers(to, tensor.dims, toFloat32(tensor, from.quantization));
}

/** Passes the state by hand, through a session that shows even the hidden ports. */
class Carrier {
  #before: Timed | undefined;
  #state: Tensors = {};

  private constructor(
    readonly session: Session,
    readonly fileSize: number,
  ) {}

  static async of(model: Model): Promise<Carrier> {
    const options: OwnSessionOptions = { [KEEPS]: () => [] };
    const file = await model.save();
    return new Carrier(await createSession(file, options), file.length);
  }

  /** A sample that does not follow the one before starts from the state that it holds itself. */
  async run(sample: CarriedSample): Promise<{ feeds: Tensors; outputs: Tensors }> {
    const { session } = this;
    const carried = follows(sample, this.#before) ? this.#state : {};
    const feeds = { ...only(sample.hiddenState ?? {}, session.inputs), ...sample.feeds, ...carried };
    const outputs = await session.run(feeds);
    const named = (ports: readonly Port[], name: string): Port => ports.find((port) => port.name === name)!;
    const entries = session.state.map(({ input, output }): [string, Tensor] => {
      return [input, convert(outputs[output]!, named(session.outputs, output), named(session.inputs, input))];
    });
    this.#state = Object.fromEntries(entries);
    this.#before = { time: sample.time, duration: sample.duration };
    return { feeds, outputs };
  }
}

/**
 * The samples, each holding the state that the model has come to there, so that they can be run in any order.
 * One without a `time` is no part of a stream, and passes untouched.
 */
export async function* withCarriedState<Given extends Sample>(
  model: Model,
  samples: AsyncIterable<Given> | Iterable<Given>,
): AsyncGenerator<Given & CarriedSample, void> {
  let carrier: Carrier | undefined;
  try {
    for await (const sample of samples) {
      if (model.state.length === 0 || sample.time === undefined) {
        yield sample;
        continue;
      }
      carrier ??= await Carrier.of(model);
      const { feeds } = await carrier.run(sample);
      const hidden = carrier.session.inputs.slice(model.inputs.length);
      yield { ...sample, feeds: only(feeds, model.inputs), hiddenState: only(feeds, hidden) };
    }
  } finally {
    carrier?.session.dispose();
  }
}

/** The sample as the optimizer takes it. For a second model, `feeds` are the sample's in the form that it takes. */
export function encodeSample(
  model: Model,
  sample: CarriedSample,
  feeds = sample.feeds,
): ReturnType<typeof encodeFeeds> {
  // A second model need not hide the same state.
  const ports = Object.entries(sample.hiddenState ?? {}).flatMap(([name, { type, dims }]) =>
    model.state.some(({ input, hidden }) => hidden && input === name) ? [{ name, type, dims }] : [],
  );
  return encodeFeeds([...model.inputs, ...ports], { ...feeds, ...only(sample.hiddenState ?? {}, ports) });
}

/** Runs a model with its own state carried from each sample to the next. A model without state is simply run. */
export async function createRunner(model: Model): Promise<Runner> {
  const carrier = await Carrier.of(model);
  return {
    session: carrier.session,
    fileSize: carrier.fileSize,
    run: async (sample) => only((await carrier.run(sample)).outputs, model.outputs),
    dispose: () => carrier.session.dispose(),
  };
}
