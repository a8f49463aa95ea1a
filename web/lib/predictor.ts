import { decodeImage } from './data/decode.js';
import { type Fed, Feeder } from './data/feeder.js';
import { DESCRIPTION_CHECKS, entriesOf, withEntries } from './description.js';
import { fail, throwIfCancelled } from './errors.js';
import { deepFreeze, Described } from './info.js';
import { anything, aSignal, type Check, checkOptions, isRecord, taskChecks } from './options.js';
import { disposeKey } from './platform.js';
import { createSession } from './runtime.js';
import { aShare } from './tasks/definition.js';
import { answerOf } from './tasks/index.js';
import { chooseTask, definitionOf, taskOf } from './tasks/table.js';
import { isTensorLike } from './tensor.js';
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
  Task,
  TaskKind,
} from './types/index.js';

function isFeeds(input: PredictInput): input is Feeds {
  return isRecord(input) && Object.values(input).every(isTensorLike);
}

/** The session checks the values of its own options. */
const CHECKS: Record<keyof PredictorOptions, Check> = {
  ...DESCRIPTION_CHECKS,
  feeds: ['an object of tensors by input name', isRecord],
  threads: anything,
  method: anything,
  ...taskChecks,
};

class SessionPredictor extends Described implements Predictor {
  readonly #feeds: Feeds | undefined;

  constructor(
    readonly session: Session,
    readonly task: Task,
    { inputs, outputs, metadata }: ModelInfo,
    feeds: Feeds | undefined,
  ) {
    super({ inputs, outputs, metadata });
    this.#feeds = feeds;
  }

  async predict(input: PredictInput, options: PredictOptions = {}): Promise<Prediction> {
    checkOptions('predict', options, { threshold: aShare, signal: aSignal });
    const { threshold, signal } = options;
    const task = threshold === undefined ? this.task : chooseTask(this, this.task, { threshold });
    const definition = definitionOf(task);
    const picture = task.kind === 'image' && task.anySize && !isFeeds(input) && (await decodeImage(input as Media));
    const size = picture ? { width: picture.width, height: picture.height } : undefined;
    const feeder = new Feeder(this, { feeds: this.#feeds, signal, preprocessing: size }, false);
    const samples: AsyncIterable<Fed> | Fed[] = isFeeds(input) ? [{ feeds: input }] : feeder.feed(picture || input);

    const answers: Answer[] = [];
    for await (const sample of samples) {
      throwIfCancelled(signal);
      const feeds = feeder.complete(sample.feeds);
      const outputs = await this.session.run(feeds);
      const { preprocessing } = feeder;
      answers.push(answerOf({ ...sample, model: this, feeds, outputs, preprocessing }, task));
      if (!definition.join) break;
    }
    if (answers.length === 0) fail('invalid-input', 'the sound is shorter than the window that the model takes');
    return (definition.join?.(answers) ?? answers[0]) as Prediction;
  }

  dispose(): void {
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
  const session = await createSession(source, sessionOptions);
  try {
    const saved = taskOf(session);
    const { entries, task: chosen = saved } = entriesOf({ ...withEntries(session, []), task: saved }, description);
    const predictor = new SessionPredictor(session, deepFreeze(chosen), withEntries(session, entries), feeds);
    definitionOf(chosen).checkDecodable?.(chosen);
    return predictor as unknown as Predictor<Kind>;
  } catch (error) {
    session.dispose();
    throw error;
  }
}
