import { decodeImage } from './data/decode.js';
import { type Fed, Feeder } from './data/feeder.js';
import { DESCRIPTION_CHECKS, entriesOf, withEntries } from './description.js';
import { fail, throwIfCancelled } from './errors.js';
import { sessionOptionsFor } from './generation/context.js';
import { Generator } from './generation/generator.js';
import { deepFreeze, Described } from './info.js';
import { anything, aSignal, type Check, checkOptions, isRecord, taskChecks } from './options.js';
import { disposeKey } from './platform.js';
import { createSession } from './runtime.js';
import { ADVISES, KEEPS, LOADS_ALL, type OwnSessionOptions } from './state/inside.js';
import { Listener } from './state/listener.js';
import { aShare } from './tasks/definition.js';
import { answerOf } from './tasks/index.js';
import { hasDecoder, writesText } from './tasks/methods.js';
import { chooseTask, definitionOf, taskOf } from './tasks/table.js';
import { isFeeds } from './tensor.js';
import type {
  Answer,
  Feeds,
  Media,
  ModelInfo,
  PredictInput,
  Prediction,
  PredictOptions,
  Predictor,
  PredictorOptions,
  Session,
  Source,
  StatePair,
  Task,
  TaskKind,
} from './types/index.js';

/** The session checks the values of its own options. */
const CHECKS: Record<keyof PredictorOptions, Check> = {
  ...DESCRIPTION_CHECKS,
  feeds: ['an object of tensors by input name', isRecord],
  threads: anything,
  method: anything,
  stateful: anything,
  context: anything,
  prefer: anything,
  ...taskChecks,
};

class SessionPredictor extends Described implements Predictor {
  readonly #feeds: Feeds | undefined;
  readonly #listener: Listener | undefined;
  readonly #generator: Generator | undefined;

  constructor(
    readonly session: Session,
    readonly task: Task,
    { state, methods, metadata }: ModelInfo,
    { feeds, context }: PredictorOptions,
  ) {
    super({ inputs: session.inputs, outputs: session.outputs, state, methods, metadata });
    this.#feeds = feeds;
    if (task.kind === 'stream') this.#listener = new Listener(session, new Feeder(this, { feeds }, false));
    if (writesText(task))
      this.#generator = new Generator(session, { ...(this as ModelInfo), task }, { feeds, context });
  }

  async predict(input: PredictInput, options: PredictOptions = {}): Promise<Prediction> {
    if (this.#generator) return (await this.#generator.answer(input, options)) as Prediction;
    checkOptions('predict', options, { threshold: aShare, signal: aSignal });
    const { threshold, signal } = options;
    const task = threshold === undefined ? this.task : chooseTask(this, this.task, { threshold });
    const definition = definitionOf(task);
    const picture = task.kind === 'image' && task.anySize && !isFeeds(input) && (await decodeImage(input as Media));
    const size = picture ? { width: picture.width, height: picture.height } : undefined;
    const feeder =
      this.#listener?.feeder ?? new Feeder(this, { feeds: this.#feeds, signal, preprocessing: size }, false);

    const answers: Answer[] = [];
    const answer = async (sample: Fed): Promise<void> => {
      throwIfCancelled(signal);
      const feeds = feeder.complete(sample.feeds);
      const outputs = await this.session.run(feeds);
      const { preprocessing } = feeder;
      answers.push(answerOf({ ...sample, model: this, feeds, outputs, preprocessing }, task));
    };
    if (this.#listener) {
      // A sound that continues may end before its first window does, and then has no frames yet.
      await this.#listener.hear(input, signal, answer);
      return definition.join!(answers) as Prediction;
    }
    for await (const sample of isFeeds(input) ? [{ feeds: input }] : feeder.feed(picture || (input as Media))) {
      await answer(sample);
      if (!definition.join) break;
    }
    if (answers.length === 0) fail('invalid-input', 'the sound is shorter than the window that the model takes');
    return (definition.join?.(answers) ?? answers[0]) as Prediction;
  }

  dispose(): void {
    this.#generator?.decoder.dispose();
    this.session.dispose();
  }

  [disposeKey](): void {
    this.dispose();
  }
}

/** Opens a .nfm file with the task, the preprocessing and the labels that it has saved. */
export async function createPredictor<Kind extends TaskKind = TaskKind>(
  source: Source,
  options: PredictorOptions = {},
): Promise<Predictor<Kind>> {
  checkOptions('createPredictor', options, CHECKS);
  const { task, preprocessing, labels, feeds, ...sessionOptions } = options;
  const description = { task, preprocessing, labels };
  // The task is settled while the session opens, since it says which state goes inside.
  let model!: ModelInfo;
  let chosen!: Task;
  const keeps = (info: ModelInfo): readonly StatePair[] => {
    const saved = taskOf(info);
    const { entries, task: given } = entriesOf({ ...info, task: saved }, description);
    [model, chosen] = [withEntries(info, entries), given ?? saved];
    const { state = [] } = model;
    const isFixed = state.some(({ input }) => Object.hasOwn(feeds ?? {}, input));
    const keepsAll = (chosen.kind === 'stream' && !isFixed) || writesText(chosen) || sessionOptions.stateful;
    return state.filter(({ hidden }) => keepsAll || hidden);
  };
  const ownOptions: OwnSessionOptions = {
    ...sessionOptions,
    [KEEPS]: keeps,
    [ADVISES]: (entryOf) => sessionOptionsFor(entryOf, options),
    [LOADS_ALL]: options.method === undefined,
  };
  const session = await createSession(source, ownOptions);
  try {
    if (hasDecoder(chosen) && options.method !== undefined) {
      fail('invalid-argument', 'this task runs an encoder and its decoder, so leave out the option method');
    }
    const predictor = new SessionPredictor(session, deepFreeze(chosen), model, options);
    definitionOf(chosen).checkDecodable?.(chosen);
    return predictor as unknown as Predictor<Kind>;
  } catch (error) {
    session.dispose();
    throw error;
  }
}
