// What the ports of a model with state suggest about its stream.
import type { ModelInfo, Port, StateInfo } from '../types/index.js';

/** Frames of features are narrower than this, as 80 mel bands are, and blocks of sound are 10 ms or more. */
const MIN_BLOCK_SAMPLES = 160;

export const DTLN_HOP = 128;

/** The pairs that are ports of the model, as against what its source hides. */
export function visibleStateOf({ state = [] }: ModelInfo): StateInfo[] {
  return state.filter(({ hidden }) => !hidden);
}

export function isState(port: Port, { state = [] }: ModelInfo): boolean {
  return state.some(({ input }) => input === port.name);
}

export function dataInputsOf(model: ModelInfo): Port[] {
  return model.inputs.filter((port) => !isState(port, model));
}

/** Whether a model with state takes features of sound in this port. An odd size is that of a spectrum. */
export function takesFeatures(port: Port, { state = [] }: ModelInfo): boolean {
  const size = port.dims.at(-1);
  return state.length > 0 && typeof size === 'number' && (size < MIN_BLOCK_SAMPLES || size % 2 === 1);
}

/** Silero's voice detectors hear 32 ms in each run, and from version 5 on also the 4 ms before. These are at 16 kHz. */
export const SILERO_HOP = 512;
export const SILERO_WINDOW = 576;

/** Version 5 joined h and c into one state. Exports that keep them apart fix the window. */
export function isSileroWithContext({ inputs, state = [] }: ModelInfo): boolean {
  if (state.length === 1) return state[0]!.input === 'state' && state[0]!.output === 'stateN';
  return state.length === 2 && inputs.some(({ dims }) => dims.at(-1) === SILERO_WINDOW);
}

/** Both stages of the DTLN denoiser keep h and c of two LSTMs in one tensor, and take a block of 512 or its spectrum. */
export function isDtln(port: Port, { state = [] }: ModelInfo): boolean {
  return state.length === 1 && /^1,2,\d+,2$/.test(state[0]!.dims.join()) && /^1,1,(257|512)$/.test(port.dims.join());
}
