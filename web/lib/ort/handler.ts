// A netfold session, as onnxruntime's `InferenceSession` drives it.
import { fail, quote } from '../errors.js';
import type {
  InferenceSession,
  InferenceSessionHandler,
  SessionHandler,
  Tensor as OrtTensor,
} from '../libraries/onnxruntime-common.js';
import { checkFeeds, showDims } from '../tensor.js';
import type { Feeds, Port, Session, Tensor } from '../types/index.js';
import { overridden, type Overrides } from './free-dimensions.js';

const metadataOf = ({ name, type, dims }: Port): InferenceSession.ValueMetadata => {
  return { name, isTensor: true, type, shape: dims };
};

const bytesOf = (view: ArrayBufferView): Uint8Array => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

function fill(target: OrtTensor, name: string, { type, dims, data }: Tensor): OrtTensor {
  const [given, wanted] = [`${target.type} ${showDims(target.dims)}`, `${type} ${showDims(dims)}`];
  if (given !== wanted)
    fail('invalid-input', `the tensor to fetch ${quote(name)} into must be ${wanted}, not ${given}`);
  bytesOf(target.data as ArrayBufferView).set(bytesOf(data));
  return target;
}

/** onnxruntime does not check a scalar's shape, and programs do feed it a vector of one element. */
function withScalars(ports: readonly Port[], feeds: SessionHandler.FeedsType): Feeds {
  const scalars = ports.flatMap(({ name, dims, unknownRank }) => {
    const feed = feeds[name];
    return dims.length === 0 && !unknownRank && feed?.size === 1
      ? [[name, { type: feed.type, dims, data: feed.data }]]
      : [];
  });
  return { ...feeds, ...Object.fromEntries(scalars) } as Feeds;
}

export class Handler implements InferenceSessionHandler {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly #session: Session;
  readonly #inputs: readonly Port[];
  readonly #hasOverrides: boolean;

  constructor(session: Session, overrides: Overrides) {
    this.#session = session;
    this.#inputs = overridden(session.inputs, overrides);
    this.#hasOverrides = Object.keys(overrides ?? {}).length > 0;
    // onnxruntime demands a feed for each input that is listed.
    this.inputMetadata = this.#inputs.filter(({ optional }) => !optional).map(metadataOf);
    this.outputMetadata = overridden(session.outputs, overrides).map(metadataOf);
    this.inputNames = this.inputMetadata.map(({ name }) => name);
    this.outputNames = this.outputMetadata.map(({ name }) => name);
  }

  async run(
    feeds: SessionHandler.FeedsType,
    fetches: SessionHandler.FetchesType,
    { terminate }: InferenceSession.RunOptions,
  ): Promise<SessionHandler.ReturnType> {
    if (terminate) fail('cancelled', 'the run has the option terminate');
    const given = withScalars(this.#inputs, feeds);
    // The session checks all else, but does not know the sizes that were overridden.
    const outputs = await this.#session.run(this.#hasOverrides ? checkFeeds(this.#inputs, given) : given);
    // The caller makes a `Tensor` of each output that is none yet.
    const fetched = Object.entries(fetches).map(([name, target]) => {
      return [name, target ? fill(target, name, outputs[name]!) : outputs[name]];
    });
    return Object.fromEntries(fetched) as SessionHandler.ReturnType;
  }

  async dispose(): Promise<void> {
    this.#session.dispose();
  }

  // A browser has no place for onnxruntime's file of timings. `Session.profile` gives netfold's.
  startProfiling(): void {}
  endProfiling(): void {}
}
