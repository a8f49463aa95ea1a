import { MAX_FILE_BYTES } from './bytes.js';
import { messageOf } from './errors.js';
import { Described } from './info.js';
import { aCount, aFlag, aString, type Check, checkOptions, taskChecks } from './options.js';
import { disposeKey } from './platform.js';
import { Context, DEFAULT_CONTEXT, growingInputs } from './state/context.js';
import {
  ADVISES,
  HOLD,
  KEEPS,
  LOADS_ALL,
  OPEN,
  type OwnSession,
  type OwnSessionOptions,
  portsWithout,
} from './state/inside.js';
import { checkFeeds, decodeTensor, encodeFeeds, encodeTensors } from './tensor.js';
import type {
  ContextUse,
  Feeds,
  MemoryUse,
  Profile,
  ProfileOptions,
  Session,
  SessionOptions,
  Source,
  Tensors,
} from './types/index.js';
import { bestSimd } from './wasm/build.js';
import type { Handle } from './wasm/contract.js';
import type { Engine } from './wasm/engine.js';
import type { RuntimeModule } from './wasm/native.js';
import { Owned } from './wasm/owned.js';
import { type Intake, receive } from './wasm/receive.js';
import { runtimeEngine } from './wasm/runtime.js';
import { countCores, MAX_AUTO_THREADS, MAX_THREADS, startThreadedEngine } from './wasm/threads.js';

type SessionHandle = Handle<'FedSession'>;

/** Where a session runs. */
interface Host {
  readonly engine: Engine<RuntimeModule>;
  readonly threads: number;
  readonly limitedBecause?: string;
  /** Set where the instance is the session's own: ends it. */
  readonly stop?: () => void;
}

interface State {
  readonly host: Host;
  readonly handle: SessionHandle;
}

const MAX_CONTEXT = 2 ** 20;

const threadCount: Check = [
  `'auto' or a whole number from 1 to ${MAX_THREADS}`,
  (value) => value === 'auto' || (aCount[1](value) && (value as number) <= MAX_THREADS),
];

const sessionChecks: Record<string, Check> = {
  threads: threadCount,
  method: aString,
  stateful: aFlag,
  context: [`a whole number from 1 to ${MAX_CONTEXT}`, (value) => aCount[1](value) && (value as number) <= MAX_CONTEXT],
  logits: ["'all' or 'last'", (value) => value === 'all' || value === 'last'],
  prefer: ["'speed' or 'memory'", (value) => value === 'speed' || value === 'memory'],
};

const NFM_INTAKE: Intake<RuntimeModule, Handle<'Receiver'>> = {
  create: (module, { length, isDownload }) => module.createReceiver(isDownload || !length ? MAX_FILE_BYTES : length),
  take: (module, receiver, piece) => module.receive(receiver, piece),
};

function free({ host, handle }: State): void {
  if (host.stop) host.stop();
  else host.engine.release(handle);
}

class RuntimeSession extends Described implements OwnSession {
  readonly build: string;
  readonly threads: number;
  readonly threadsLimitedBecause: string | undefined;
  readonly #owned: Owned<State>;
  readonly #context: Context | undefined;
  #held: readonly string[] = [];

  constructor(host: Host, handle: SessionHandle, options: OwnSessionOptions) {
    const info = host.engine.call((module) => module.infoOf(handle));
    const hidden = info.state.filter((pair) => pair.hidden);
    const model = new Described({ ...info, ...portsWithout(info, hidden) });
    const inside = options[KEEPS]?.(model) ?? (options.stateful ? model.state : hidden);
    host.engine.call((module) =>
      module.keepInside(
        handle,
        inside.map(({ input, output }) => [input, output]),
      ),
    );
    const { inputs, outputs } = portsWithout(info, inside);
    const kept = model.state.filter(({ input }) => inside.some((pair) => pair.input === input));
    const growing = growingInputs(kept, inputs);
    const limit = options.context ?? DEFAULT_CONTEXT;
    if (growing.length > 0) host.engine.call((module) => module.keepCache(handle, growing, limit));
    const context = Context.of(kept, inputs, limit);
    super({ ...info, inputs: context?.ports ?? inputs, outputs, state: model.state });
    this.#context = context;
    this.build = `${bestSimd()}${host.threads > 1 ? '-threads' : ''}`;
    this.threads = host.threads;
    this.threadsLimitedBecause = host.limitedBecause;
    this.#owned = new Owned('session', { host, handle }, free);
  }

  get context(): ContextUse | undefined {
    return this.#context?.use;
  }

  #encode(feeds: Feeds): ReturnType<typeof encodeFeeds> {
    const open = this.inputs.filter(({ name }) => !this.#held.includes(name));
    const checked = checkFeeds(open, feeds);
    return encodeTensors(this.#context?.complete(checked) ?? checked);
  }

  // A run never yields, which is why calls may overlap and feeds may be reused.
  async run(feeds: Feeds): Promise<Tensors> {
    const { host, handle } = this.#owned.state;
    const encoded = this.#encode(feeds);
    const outputs = host.engine.call((module) => module.run(handle, encoded));
    this.#context?.advance(feeds);
    return Object.fromEntries(outputs.map((output, i) => [this.outputs[i]?.name, decodeTensor(output)])) as Tensors;
  }

  [HOLD](feeds: Feeds): void {
    const { host, handle } = this.#owned.state;
    const ports = this.inputs.filter(({ name }) => Object.hasOwn(feeds, name));
    const encoded = encodeFeeds(ports, feeds);
    host.engine.call((module) => module.hold(handle, encoded));
    this.#held = Object.keys(encoded);
  }

  [OPEN](method: string, context: number): OwnSession {
    const { host, handle } = this.#owned.state;
    const opened = host.engine.call((module) => module.openMethod(handle, method));
    return sessionOf({ ...host, stop: undefined }, opened, { stateful: true, context });
  }

  reset(): void {
    const { host, handle } = this.#owned.state;
    host.engine.call((module) => module.reset(handle));
    this.#context?.reset();
  }

  async profile(feeds: Feeds, options: ProfileOptions = {}): Promise<Profile> {
    const { host, handle } = this.#owned.state;
    checkOptions('profile', options, { runs: aCount });
    const runs = Math.min(options.runs ?? 10, 2 ** 31 - 1);
    const encoded = this.#encode(feeds);
    const timed = host.engine.call((module) => module.profile(handle, encoded, runs));
    const ofOneThread = host.engine.call((module) => module.measurePeak());
    const peak = { float: ofOneThread.float * host.threads, int8: ofOneThread.int8 * host.threads };
    const steps = timed.map(({ isInteger, ...step }) => {
      const rate = step.milliseconds > 0 ? step.multiplyAdds / step.milliseconds : 0;
      return { ...step, shareOfPeak: rate / (isInteger ? peak.int8 : peak.float) };
    });
    return { runs, milliseconds: steps.reduce((sum, step) => sum + step.milliseconds, 0), peak, steps };
  }

  memory(): MemoryUse {
    const { host, handle } = this.#owned.state;
    return host.engine.call((module) => module.memoryOf(handle));
  }

  dispose(): void {
    this.#owned.dispose();
  }

  [disposeKey](): void {
    this.dispose();
  }
}

/** Takes the handle over. */
function sessionOf(host: Host, handle: SessionHandle, options: OwnSessionOptions): OwnSession {
  try {
    return new RuntimeSession(host, handle, options);
  } catch (error) {
    host.engine.release(handle);
    throw error;
  }
}

async function findHost(wanted: number | 'auto'): Promise<Host> {
  let limitedBecause: string | undefined;
  if (wanted !== 1) {
    try {
      const threads = wanted === 'auto' ? Math.min(await countCores(), MAX_AUTO_THREADS) : wanted;
      if (threads > 1) return { ...(await startThreadedEngine(threads)), threads };
    } catch (error) {
      limitedBecause = messageOf(error);
    }
  }
  return { engine: await runtimeEngine(), threads: 1, limitedBecause };
}

/** Opens a .nfm file and packs its weights. WebAssembly is compiled, and the file checked, while it downloads. */
export async function createSession(source: Source, options: SessionOptions = {}): Promise<Session> {
  checkOptions('createSession', options, { ...sessionChecks, ...taskChecks });
  const finding = findHost(options.threads ?? 1);
  try {
    const receiving = receive(
      source,
      options,
      finding.then(({ engine }) => engine),
      NFM_INTAKE,
    );
    const [receiver, host] = await Promise.all([receiving, finding]);
    let file: Handle<'File'>;
    try {
      file = host.engine.call((module) => module.readReceived(receiver));
    } finally {
      host.engine.release(receiver);
    }
    try {
      const entryOf = (key: string): string | undefined => host.engine.call((module) => module.entryOf(file, key));
      const settled: OwnSessionOptions = { ...options, ...(options as OwnSessionOptions)[ADVISES]?.(entryOf) };
      const { method = '', logits, prefer, [LOADS_ALL]: loadsAll = false } = settled;
      const handle = host.engine.call((module) =>
        module.createSession(file, method, host.threads, loadsAll, logits === 'last', prefer === 'memory'),
      );
      return sessionOf(host, handle, settled);
    } finally {
      host.engine.release(file);
    }
  } catch (error) {
    finding.then((host) => host.stop?.()).catch(() => undefined);
    throw error;
  }
}
