import { existsSync } from 'node:fs';
import { extname } from 'node:path';
import type { Command } from 'commander';
import {
  createPredictor,
  decodeImage,
  type Feeds,
  NetfoldError,
  openSamples,
  type Media,
  type Prediction,
  type Predictor,
  preprocess,
  readTexts,
  type Session,
  type Source,
  takesText,
  type Tensors,
  writesText,
} from 'netfold';
import { TASK_FLAGS } from '../../recipe/flags.js';
import type { TaskSettings } from '../../recipe/settings.js';
import { each } from '../../recipe/values.js';
import { describeAnswer, describeOutput, showTask } from '../answers.js';
import { addDataFlags, type DataFlags, dataOptionsOf } from '../data.js';
import { draw } from '../draw.js';
import { refuseUsage } from '../exit.js';
import { feedsOf, isMedia, pathOf, readArguments, warnOfGuess } from '../feeds.js';
import { checkOutput, writeAtomically } from '../files.js';
import { toNpy, toNpz } from '../npz.js';
import { addFlags, count } from '../parsers.js';
import { addSessionFlags, nfmOf, openSession, type SessionFlags } from '../session.js';
import { print, printJson, warn } from '../terminal.js';
import { addWritingFlags, refuseIdleFlags, write, type WritingFlags } from '../writing.js';

interface Flags extends DataFlags, SessionFlags, TaskSettings, WritingFlags {
  output?: string;
  top: number;
  json?: boolean;
  text?: string[];
  textPair?: string;
}

/** Something to answer, under the name that it is shown by. */
interface Input {
  readonly name: string;
  readonly media: Media;
}

const DRAWN_TASKS = ['classify', 'detect', 'segment', 'image'];

const draws = ({ output = '' }: Flags): boolean => /\.png$/i.test(output);

async function saveOutputs(path: string, outputs: Tensors): Promise<void> {
  if (extname(path).toLowerCase() === '.npz') return writeAtomically(path, toNpz(outputs));
  const [only, ...others] = Object.values(outputs);
  if (!only || others.length > 0) refuseUsage('the model has several outputs; write an .npz file');
  return writeAtomically(path, toNpy(only));
}

/** Tensors in, and tensors out. */
async function runOnTensors(session: Session, feeds: Feeds, flags: Flags): Promise<void> {
  const outputs = await session.run(feeds);
  if (flags.output !== undefined) await saveOutputs(flags.output, outputs);
  if (flags.json) return printJson({ outputs });
  const { labels } = await openSamples(session, [], dataOptionsOf(flags));
  for (const port of session.outputs) print(...describeOutput(port, outputs[port.name]!, { labels, top: flags.top }));
}

async function openPredictor(nfm: Source, session: Session, feeds: Feeds, flags: Flags): Promise<Predictor> {
  const { threads, method, task, context } = flags;
  const { preprocessing } = dataOptionsOf(flags);
  const { labels } = await openSamples(session, [], { labels: flags.labels });
  const predictor = await createPredictor(nfm, { threads, method, context, task, preprocessing, labels, feeds });
  if (predictor.task.doubt) warn(`Guessed the task: ${showTask(predictor.task)}. ${predictor.task.doubt}`);
  return predictor;
}

/** What `--json` shows of an answer. */
function jsonOf({ classes, nearMisses: _, ...others }: Partial<Prediction>, { top }: Flags): object {
  return { classes: classes?.slice(0, top), ...others };
}

/** The first window's or the picture's outputs, as the model gives them. */
async function rawOutputsOf(session: Session, predictor: Predictor, media: Media, feeds: Feeds): Promise<Tensors> {
  const { inputs, outputs } = session;
  return session.run(await preprocess({ ...predictor, inputs, outputs }, media, { feeds }));
}

/** For a model that takes text, a file stands for each text in it. */
async function inputsOf(session: Session, paths: string[], { text = [], textPair }: Flags): Promise<Input[]> {
  const texts = text.map((each) => ({ text: each, textPair }));
  const missing = takesText(session) ? paths.find((path) => !existsSync(path) && !URL.canParse(path)) : undefined;
  if (missing !== undefined) {
    throw new NetfoldError('io', `there is no file ${JSON.stringify(missing)}; to give it as text, use --text`);
  }
  const fromFiles = takesText(session) ? await Promise.all(paths.map(readTexts)) : [];
  const files = takesText(session) ? [] : paths.map((path) => ({ name: path, media: path }));
  return [...files, ...[...texts, ...fromFiles.flat()].map((media) => ({ name: media.text, media }))];
}

function failFor(name: string, error: unknown): never {
  if (!(error instanceof NetfoldError) || error.code !== 'invalid-input') throw error;
  throw new NetfoldError(error.code, `${JSON.stringify(name)}: ${error.message}`);
}

async function printTexts(predictor: Predictor, inputs: Input[], flags: Flags): Promise<void> {
  if (flags.output !== undefined) refuseUsage('the answer is text, which is printed; redirect it to save it');
  const results: object[] = [];
  for (const { name, media } of inputs) {
    if (inputs.length > 1 && !flags.json) print(`${name}:`);
    const answer = await write(predictor, media, flags, !flags.json).catch((error: unknown) => failFor(name, error));
    results.push({ input: name, ...answer });
  }
  if (flags.json) printJson({ task: predictor.task, ...(inputs.length === 1 ? results[0] : { results }) });
}

async function runOnMedia(nfm: Source, session: Session, inputs: Input[], feeds: Feeds, flags: Flags): Promise<void> {
  const predictor = await openPredictor(nfm, session, feeds, flags);
  if (inputs.some(({ name }) => isMedia(name))) warnOfGuess(predictor);
  const { task, labels } = predictor;
  refuseIdleFlags(task, flags);
  if (writesText(task)) return printTexts(predictor, inputs, flags);
  if (draws(flags) && !DRAWN_TASKS.includes(task.kind)) {
    refuseUsage(
      `the answer of the task "${task.kind}" cannot be drawn; name another with --task, or save an .npz file`,
    );
  }
  const results: object[] = [];
  for (const { name, media } of inputs) {
    const answer = await predictor.predict(media).catch((error: unknown) => failFor(name, error));
    const savesOutputs = flags.output !== undefined && !draws(flags);
    const needsOutputs = savesOutputs || (flags.json && inputs.length === 1);
    const raw = needsOutputs && { outputs: await rawOutputsOf(session, predictor, media, feeds) };
    if (raw && savesOutputs) await saveOutputs(flags.output!, raw.outputs);
    if (draws(flags)) await writeAtomically(flags.output!, draw(await decodeImage(media), answer));
    if (flags.json) results.push({ input: name, ...jsonOf(answer, flags), ...raw });
    else print(...(inputs.length > 1 ? [`${name}:`] : []), ...describeAnswer(answer, task, { labels, top: flags.top }));
  }
  if (flags.json) printJson({ task, ...(inputs.length === 1 ? results[0] : { results }) });
}

/** For a stream, an array has a row for each frame, unless the state is given by hand. */
function holdsFrames(path: string, { state }: Session, feeds: Feeds): boolean {
  return /\.npy$/i.test(path) && state.length > 0 && !state.some(({ input }) => Object.hasOwn(feeds, input));
}

async function run(path: string, inputs: string[], flags: Flags): Promise<void> {
  const { output } = flags;
  if (output !== undefined && !/\.(np[yz]|png)$/i.test(output)) {
    refuseUsage('the output must be a .npy, .npz or .png file');
  }
  const nfm = await nfmOf(path, flags);
  const session = await openSession(nfm, flags);
  if (output !== undefined) await checkOutput(output, [path, ...inputs.map((input) => pathOf(session, input))]);
  if (flags.textPair !== undefined && !flags.text) refuseUsage('--text-pair is the second text; give --text too');
  const isTextAlone = flags.text && inputs.length === 0;
  const given = isTextAlone
    ? { feeds: {}, files: [] }
    : await readArguments(session, inputs, dataOptionsOf(flags), flags.shape);
  if (
    (flags.text || given.files.length > 0) &&
    given.files.every((file) => isMedia(file) || holdsFrames(file, session, given.feeds))
  ) {
    const media = await inputsOf(session, given.files, flags);
    if (output !== undefined && media.length > 1) refuseUsage('-o writes one file; give one picture, sound or text');
    return runOnMedia(nfm, session, media, given.feeds, flags);
  }
  if (flags.text) refuseUsage('--text does not go with a file of tensors; say which input that feeds, as in x=a.npy');
  if (draws(flags)) refuseUsage('-o draws on a picture; give one, or save an .npz file');
  if (inputs.length === 0) warn('No input was given: running on noise.');
  return runOnTensors(session, await feedsOf(session, given, dataOptionsOf(flags)), flags);
}

export function addRun(program: Command): void {
  const command = addSessionFlags(program.command('run').description('run a model, and show its answers'))
    .option('-o, --output <file>', 'save the outputs as .npy or .npz, or draw the answer as .png')
    .option('--text <text>', 'a text, for a model that has a tokenizer; may be repeated', each)
    .option('--text-pair <text>', 'the second text, for a model that judges pairs')
    .option('--top <n>', 'how many classes to show', count, 5)
    .option('--json', 'print the answer, and the outputs in full, as JSON')
    .action(run);
  addDataFlags(addWritingFlags(addFlags(command, TASK_FLAGS)));
}
