// Shows what a model sees of one example, and what it answers.
import type { ModelInfo, Prediction, Predictor, PreprocessingChoice } from 'netfold';
import { decodeAudio, decodeImage, guessPreprocessing, openSamples, preprocess, previewPixels } from 'netfold/data';
import { createPredictor, scoreOf } from 'netfold/predict';
import { inputKindOf, textOf } from '../media.js';
import { drawingOf, shrunk } from './drawings.js';
import { serve } from './rpc.js';
import { envelopeOf } from './series.js';
import type { Contender, Info, Preview, Subject, Tested } from './types.js';

/** The two models of a result, and the float one with the draft's settings. */
const MOST_KEPT = 3;
/** Enough of a generated text to compare two by eye. */
const GLIMPSE = { maxTokens: 16, temperature: 0 };

interface Opened {
  readonly predictor: Predictor;
  /** Of the subjects that were searched so far. */
  readonly vectors: Map<string, Float32Array | undefined>;
}

/** The one used longest ago comes first. */
const opened = new Map<string, Opened>();

async function open({ saved, description, labelsFile }: Contender, info: ModelInfo): Promise<Opened> {
  const labels = labelsFile ? (await openSamples(info, [], { labels: labelsFile })).labels : description?.labels;
  const options = { ...description, labels };
  const key = JSON.stringify([saved.id, options]);
  const found = opened.get(key) ?? { predictor: await createPredictor(saved.blob, options), vectors: new Map() };
  opened.delete(key);
  opened.set(key, found);
  for (const [oldest, { predictor }] of [...opened].slice(0, -MOST_KEPT)) {
    predictor.dispose();
    opened.delete(oldest);
  }
  return found;
}

/** The example as people see or hear it. Arrays have no such view. */
async function previewOf(info: ModelInfo, subject: Subject): Promise<Preview | undefined> {
  const [{ media }, text] = [subject, textOf(subject)];
  if (text !== undefined) return { kind: 'text', text };
  try {
    if (inputKindOf(info) === 'audio') {
      const { samples, sampleRate } = await decodeAudio(media);
      return { kind: 'audio', envelope: envelopeOf(samples), seconds: samples.length / sampleRate };
    }
    const pixels = await decodeImage(media);
    return { kind: 'image', width: pixels.width, height: pixels.height, pixels: await shrunk(pixels) };
  } catch {
    return undefined;
  }
}

/** A picture as the model is given it, or a sound whole. Fails if the model cannot take it. */
async function preview(input: { info: ModelInfo; subject: Subject; preprocessing?: PreprocessingChoice }) {
  const { info, subject } = input;
  const preprocessing = guessPreprocessing(info, input.preprocessing);
  const feeds = await preprocess(info, subject.media, { preprocessing });
  if (preprocessing?.kind !== 'image') return previewOf(info, subject);
  const port = info.inputs.find(({ name }) => name === preprocessing.input)!;
  const pixels = previewPixels(feeds[port.name]!, preprocessing, port);
  return { kind: 'image', width: pixels.width, height: pixels.height, pixels } satisfies Preview;
}

function keyOf({ name, media }: Subject): string {
  return media instanceof File ? `${name} ${media.size} ${media.lastModified}` : JSON.stringify(media);
}

/** The subject is not its own neighbour. */
async function vectorsOf({ predictor, vectors }: Opened, among: readonly Subject[], subject: Subject) {
  for (const other of among) {
    if (vectors.has(keyOf(other))) continue;
    const answer = await predictor.predict(other.media).catch(() => undefined);
    vectors.set(keyOf(other), answer?.vector);
  }
  const own = 'data' in subject.media ? undefined : keyOf(subject);
  return among.map((other) => (keyOf(other) === own ? undefined : vectors.get(keyOf(other))));
}

export interface Trial {
  readonly info: Info;
  readonly contenders: readonly Contender[];
  /** For an embedder: the examples among which the nearest are found. */
  readonly among: readonly Subject[];
}

async function test({ info, contenders, among, subject }: Trial & { subject: Subject }): Promise<Tested> {
  const [predictors, answers, vectors]: [Predictor[], Prediction[], (Float32Array | undefined)[][]] = [[], [], []];
  const generates = info.task.kind === 'generate';
  for (const contender of contenders) {
    const model = await open(contender, info);
    predictors.push(model.predictor);
    answers.push(await model.predictor.predict(subject.media, generates ? GLIMPSE : {}));
    vectors.push(await vectorsOf(model, among, subject));
  }
  return {
    input: await previewOf(info, subject),
    drawing: drawingOf({ predictors, answers, vectors }),
    // Two generated texts have nothing to do with each other after their first difference.
    score: answers[1] && !generates ? scoreOf(predictors[0]!.task, answers[0]!, answers[1]) : undefined,
  };
}

const jobs = { preview, test };
export type TesterJobs = typeof jobs;
serve(jobs);
