// Settles a model's preprocessing from what was asked for, what it has saved, and a guess.
import { fail, quote } from '../errors.js';
import { foldedPreprocessingOf, OTHER_PREPROCESSING_KEY, PREPROCESSING_KEY } from '../info.js';
import { aCount, aString, type Check, checkOptions, isListOf, isRecord, oneOf } from '../options.js';
import { usualPreprocessingOf } from '../tasks/table.js';
import { fitsDims, isFloat, showDims } from '../tensor.js';
import type {
  AudioPreprocessing,
  ImagePreprocessing,
  ModelInfo,
  Port,
  Preprocessing,
  PreprocessingChanges,
  PreprocessingChoice,
  PresetName,
  Size,
} from '../types/index.js';
import { guessAudio, guessImage, imageDimsOf, imageLayoutOf, looksLikeSound, takesSound } from './guess.js';
import { MEL_HOP } from './log-mel.js';
import { presets } from './presets.js';
import { dataInputsOf, takesFeatures } from './streaming.js';

type Kind = Preprocessing['kind'];
type Settings = Partial<Omit<ImagePreprocessing, 'kind'> & Omit<AudioPreprocessing, 'kind'> & { kind: Kind }>;

const isFiniteNumber = (value: unknown): value is number => Number.isFinite(value);
const upTo = (limit: number): Check => [
  `a whole number from 1 to ${limit}`,
  (value) => aCount[1](value) && (value as number) <= limit,
];
const isPerChannel = (value: unknown): value is number[] =>
  isListOf(value, isFiniteNumber) && (value.length === 1 || value.length === 3);

const CHECKS = {
  image: {
    kind: oneOf('image', 'audio'),
    input: aString,
    width: upTo(8192),
    height: upTo(8192),
    resize: oneOf('crop', 'stretch', 'letterbox', 'pad'),
    cropFraction: ['a number from 0.1 to 1', (value) => isFiniteNumber(value) && value >= 0.1 && value <= 1],
    cropRounding: oneOf('even', 'down'),
    filter: oneOf('bilinear', 'bicubic'),
    fill: ['a number from 0 to 255', (value) => isFiniteNumber(value) && value >= 0 && value <= 255],
    layout: oneOf('nchw', 'nhwc'),
    color: oneOf('rgb', 'bgr', 'gray'),
    mean: ['an array of one or three numbers', isPerChannel],
    std: ['an array of one or three numbers above 0', (value) => isPerChannel(value) && value.every((x) => x > 0)],
  },
  audio: {
    kind: oneOf('image', 'audio'),
    input: aString,
    sampleRate: upTo(768_000),
    length: upTo(2 ** 27),
    hop: upTo(2 ** 27),
    melBands: upTo(512),
  },
} satisfies Record<Kind, Record<string, Check>>;

function settingsOf(choice: PreprocessingChoice = {}): Settings {
  if (Array.isArray(choice)) return settingsOf(choice[0]);
  const given = typeof choice === 'string' ? { preset: choice } : choice;
  checkOptions('preprocessing', given, { preset: oneOf(...Object.keys(presets)), ...CHECKS.image, ...CHECKS.audio });
  const { preset, ...changes } = given as Settings & { preset?: PresetName };
  const defined = Object.entries(changes).filter(([, value]) => value !== undefined);
  const settings: Settings = { ...(preset && presets[preset].settings), ...Object.fromEntries(defined) };
  // PyTorch's recipes give these for pixels from 0 to 1, and would make nonsense here without a word.
  if (changes.std?.every((value) => value < 1) && changes.mean?.every((value) => value > 0 && value < 1)) {
    fail('invalid-argument', 'mean and std are in pixel values from 0 to 255; multiply yours by 255');
  }
  return settings;
}

function kindImpliedBy(settings: Settings): Kind | undefined {
  const isOnlyOf = (kind: Kind): boolean => Object.keys(settings).some((key) => key !== 'input' && key in CHECKS[kind]);
  return settings.kind ?? (['image', 'audio'] as const).find(isOnlyOf);
}

export function portNamed(info: ModelInfo, name: string): Port {
  const port = info.inputs.find((input) => input.name === name);
  const names = (): string => info.inputs.map((input) => quote(input.name)).join(', ');
  return port ?? fail('invalid-argument', `the model has no input ${quote(name)}; its inputs are ${names()}`);
}

function guess(info: ModelInfo, settings: Settings, kind: Kind | undefined): Preprocessing | undefined {
  const named = settings.input === undefined ? undefined : portNamed(info, settings.input);
  const ports = named ? [named] : dataInputsOf(info).filter((port) => !port.optional);
  if (kind !== 'audio') {
    const port = ports.find(imageLayoutOf) ?? (settings.layout && kind ? ports[0] : undefined);
    if (port)
      return guessImage(port, info, settings.layout ?? imageLayoutOf(port) ?? 'nchw', usualPreprocessingOf(info));
  }
  if (kind === 'image') return undefined;
  // Raw sound is nonsense to a model that takes features, so only a setting can ask for that.
  const mayListen = (input: Port): boolean =>
    takesSound(input) && (!takesFeatures(input, info) || kindImpliedBy(settings) === 'audio');
  const port = ports.find((input) => looksLikeSound(input, info)) ?? (kind ? ports.find(mayListen) : undefined);
  const { sampleRate, length, melBands } = settings;
  return port && guessAudio(port, info, { sampleRate, length, melBands });
}

/** The shape of the tensor that it makes for the port. */
export function dimsFor(port: Port, preprocessing: Preprocessing): number[] {
  const fixedOrOne = (size: unknown): number => (typeof size === 'number' ? size : 1);
  if (preprocessing.kind === 'audio') {
    const { melBands, length } = preprocessing;
    if (melBands !== undefined) return [1, melBands, Math.floor(length / MEL_HOP)];
    return [...(port.unknownRank ? [1] : port.dims.slice(0, -1).map(fixedOrOne)), length];
  }
  const { height, width, layout, color } = preprocessing;
  const channels = color === 'gray' ? 1 : 3;
  const batch = port.dims.length === 3 ? [] : [fixedOrOne(port.dims[0])];
  return [...batch, ...(layout === 'nchw' ? [channels, height, width] : [height, width, channels])];
}

function withValuePerChannel(image: ImagePreprocessing): ImagePreprocessing {
  const fit = (values: readonly number[]): readonly number[] => {
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    return image.color === 'gray' ? [mean] : values.length === 3 ? values : [mean, mean, mean];
  };
  return { ...image, mean: fit(image.mean), std: fit(image.std) };
}

function savedOf({ preprocessing, otherPreprocessing = [] }: ModelInfo): Preprocessing[] {
  return preprocessing ? [preprocessing, ...otherPreprocessing] : [];
}

/** A model's pictures are mostly normalized alike, so an input with nothing saved follows the one that has. */
function withSavedColors(guessed: Preprocessing, info: ModelInfo): Preprocessing {
  const saved = foldedPreprocessingOf(info) ?? info.preprocessing;
  if (guessed.kind !== 'image' || saved?.kind !== 'image') return guessed;
  const isAlike = (guessed.color === 'gray') === (saved.color === 'gray');
  const takesFloats = isFloat(portNamed(info, guessed.input).type);
  return isAlike && takesFloats ? { ...guessed, color: saved.color, mean: saved.mean, std: saved.std } : guessed;
}

/** The part of a choice that concerns this input. One that names no input concerns all. */
export function choiceFor(input: string, choice: PreprocessingChoice = {}): PreprocessingChanges {
  const all = [choice].flat().map((each) => (typeof each === 'string' ? { preset: each } : each));
  return { ...(all.find((each) => each.input === input) ?? all.find((each) => each.input === undefined)), input };
}

/** The metadata that saves these, the first as the main one. It keeps what is saved for the other inputs. */
export function preprocessingEntries(info: ModelInfo, given: readonly Preprocessing[]): [key: string, value: string][] {
  if (given.length === 0) return [];
  const kept = savedOf(info).filter(({ input }) => !given.some((each) => each.input === input));
  const [main, ...others] = [...given, ...kept];
  const entries: [string, string][] = [[PREPROCESSING_KEY, JSON.stringify(main)]];
  return others.length === 0 ? entries : [...entries, [OTHER_PREPROCESSING_KEY, JSON.stringify(others)]];
}

/** A saved size gives way to one that the input has been pinned to since. */
function pinnedSizeOf(info: ModelInfo, saved: Preprocessing): Partial<Size> {
  if (saved.kind !== 'image') return {};
  const { height, width } = imageDimsOf(portNamed(info, saved.input), saved.layout);
  return { ...(typeof height === 'number' && { height }), ...(typeof width === 'number' && { width }) };
}

function settle(info: ModelInfo, choice: PreprocessingChoice | undefined, mediaKind?: Kind): Preprocessing | undefined {
  if (!isRecord(info) || !Array.isArray(info.inputs)) fail('invalid-argument', 'expected a model or a session');
  const settings = settingsOf(choice);
  const saved = savedOf(info).find(({ input }) => input === settings.input) ?? info.preprocessing;
  const kind = kindImpliedBy(settings) ?? saved?.kind ?? mediaKind;
  const keepsSaved = saved && saved.kind === kind && (settings.input ?? saved.input) === saved.input;
  const guessed = guess(info, { ...(keepsSaved ? saved : {}), ...settings }, kind);
  if (!guessed) return undefined;

  const base = keepsSaved ? { ...guessed, ...saved, ...pinnedSizeOf(info, saved) } : withSavedColors(guessed, info);
  const staysGray = base.kind === 'image' && base.color === 'gray' && !('color' in Object([choice].flat()[0]));
  const merged = { ...base, ...settings, ...(staysGray ? { color: 'gray' } : {}) } as Preprocessing;
  checkOptions(`${guessed.kind} preprocessing`, merged, CHECKS[guessed.kind]);
  if (merged.kind === 'audio' && merged.hop !== undefined && merged.hop > merged.length) {
    fail(
      'invalid-argument',
      `a hop of ${merged.hop} samples would skip some between windows of ${merged.length}; give a smaller hop`,
    );
  }
  if (merged.kind === 'audio' && merged.hop !== undefined && merged.melBands !== undefined) {
    fail('invalid-argument', 'sound for log-mel is cut at its pauses, and takes no hop');
  }
  const port = portNamed(info, merged.input);
  const dims = dimsFor(port, merged);
  if (!fitsDims(port, dims)) {
    fail(
      'invalid-argument',
      `the preprocessing gives the shape ${showDims(dims)}, but input ${quote(port.name)} takes ${showDims(port.dims)}`,
    );
  }
  return merged.kind === 'image' ? withValuePerChannel(merged) : merged;
}

/**
 * How pictures or sounds become this model's input: the choice, laid over what the model has saved, laid over a guess
 * from its shapes. Undefined if no input looks like a picture or a sound.
 */
export function guessPreprocessing(info: ModelInfo, choice?: PreprocessingChoice): Preprocessing | undefined {
  return settle(info, choice);
}

/** Fails where `guessPreprocessing` gives nothing. The kind of the media at hand helps the guess. */
export function resolvePreprocessing(info: ModelInfo, choice?: PreprocessingChoice, mediaKind?: Kind): Preprocessing {
  const preprocessing = settle(info, choice, mediaKind);
  if (preprocessing) return preprocessing;
  const wanted = mediaKind === undefined ? 'a picture or a sound' : mediaKind === 'image' ? 'a picture' : 'a sound';
  const inputs = info.inputs.map((port) => `${quote(port.name)} ${showDims(port.dims)}`).join(', ');
  if (mediaKind === 'audio' && info.state?.length) {
    const advice = 'give an array with a row for each frame, or a sequence of feeds';
    fail('invalid-input', `the model (${inputs}) takes features of sound, which netfold does not compute; ${advice}`);
  }
  return fail(
    'invalid-input',
    `no input of the model (${inputs}) takes ${wanted}; give tensors, or .npy or .npz files`,
  );
}
