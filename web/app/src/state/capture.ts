// Examples from the camera and the microphone.
import { signal } from '@preact/signals';
import type { Pixels, Sound } from 'netfold';
import { camera, microphone } from 'netfold/data';
import { numbered, pictureFile, soundFile } from '../media.js';
import type { GivenFile } from '../work/types.js';
import { adding } from './examples.js';
import { enqueue, type JobContext } from './queue.js';

const FRAMES = 50;
const FRAME_MILLISECONDS = 150;
const SECONDS = 8;

/** The frame that was just captured. */
export const viewfinder = signal<Pixels | undefined>(undefined);

/** Such as "2026-01-31 14.05.09". */
const now = (): string => new Date().toLocaleString('sv').replaceAll(':', '.');

export function captureFrames(): void {
  void enqueue({ kind: 'examples', doing: 'filming', failure: 'Could not use the camera' }, async (context) => {
    const stem = `camera ${now()} frame`;
    const frames: GivenFile[] = [];
    try {
      for await (const frame of camera({ frames: FRAMES, interval: FRAME_MILLISECONDS, signal: context.signal })) {
        viewfinder.value = frame;
        frames.push(await pictureFile(numbered(stem, frames.length + 1), frame, 'jpeg'));
        context.report({ label: 'Filming: move the camera about', done: frames.length, total: FRAMES });
      }
    } finally {
      viewfinder.value = undefined;
    }
    return adding(frames, context);
  });
}

export const RECORDING = { kind: 'examples', doing: 'recording', failure: 'Could not use the microphone' } as const;

export async function record(seconds: number, { signal, report }: JobContext): Promise<GivenFile> {
  const pieces: Sound[] = [];
  let done = 0;
  for await (const piece of microphone({ seconds, signal })) {
    pieces.push(piece);
    done += piece.samples.length / piece.sampleRate / seconds;
    report({ label: 'Recording', done, total: 1 });
  }
  return soundFile(`recording ${now()}`, pieces);
}

export function captureSound(): void {
  void enqueue(RECORDING, async (context) => adding([await record(SECONDS, context)], context));
}
