// Speech models from the hub, and speech for them to hear.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { which } from '../lib/paths.js';
import { capture, ToolError } from '../lib/process.js';
import { hubFolder } from './hub.js';

const SPEECH_MODELS = {
  whisper: ['Xenova/whisper-tiny', '*.json', 'onnx/encoder_model*.onnx', 'onnx/decoder_model_merged*.onnx'],
  piper: ['rhasspy/piper-voices', 'en/en_US/ljspeech/medium/*.onnx*'],
  kokoro: ['onnx-community/Kokoro-82M-v1.0-ONNX', '*.json', 'onnx/model.onnx'],
} as const;

/** Of Whisper's many variants, only the float and the int8 one are fetched. */
const OTHER_VARIANTS = ['*_fp16*', '*_int8*', '*_uint8*', '*4*.onnx'];

/** The model's folder in the hub's cache. */
export async function speechModelFolder(name: keyof typeof SPEECH_MODELS): Promise<string> {
  const [repository, ...patterns] = SPEECH_MODELS[name];
  return hubFolder(repository, patterns, OTHER_VARIANTS);
}

export const canSpeak = (): boolean => Boolean(which('espeak-ng') && which('sox'));

/** Writes NAME.wav at 16 kHz into the folder, and gives its path. */
export async function speak(text: string, folder: string, name: string, voice = 'en-us'): Promise<string> {
  if (!canSpeak()) throw new ToolError('Install espeak-ng and sox, which make the speech.');
  const [spoken, path] = [join(folder, `${name}.spoken.wav`), join(folder, `${name}.wav`)];
  await capture('espeak-ng', ['-v', voice, '-s', '150', '-w', spoken, text]);
  await capture('sox', ['--no-dither', spoken, '-r', '16000', path]);
  await rm(spoken);
  return path;
}
