import type { ModelInfo, Pixels, PreprocessingChoice } from 'netfold';
import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { toImageData } from '../pixels.js';
import { tester } from '../work/remotes.js';
import type { Envelope, Subject } from '../work/types.js';
import { useOutcome } from './hooks.js';

/** Narrower pictures are enlarged without smoothing, which shows how little the model sees. */
const COARSE_WIDTH = 100;

export function Picture({ pixels, label }: { pixels: Pixels; label: string }): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => canvas.current?.getContext('2d')?.putImageData(toImageData(pixels), 0, 0), [pixels]);
  const { width, height } = pixels;
  const classes = width < COARSE_WIDTH ? 'picture coarse' : 'picture';
  return <canvas ref={canvas} class={classes} width={width} height={height} role="img" aria-label={label} />;
}

export function Wave({ envelope: { low, high }, label }: { envelope: Envelope; label: string }): VNode {
  const peak = Math.max(0.05, ...high, ...low.map(Math.abs));
  const strokes = low.map((value, x) => `M${x} ${-value / peak + 0.01}V${-high[x]! / peak - 0.01}`);
  return (
    <svg
      class="picture wave"
      viewBox={`0 -1.1 ${low.length} 2.2`}
      preserveAspectRatio="none"
      role="img"
      aria-label={label}
    >
      <path d={strokes.join('')} />
    </svg>
  );
}

/** An example as the model sees it. */
export function Thumbnail(props: { info: ModelInfo; subject: Subject; preprocessing?: PreprocessingChoice }): VNode {
  const { info, subject, preprocessing } = props;
  const { value, problem } = useOutcome(
    () => tester.call('preview', { info, subject, preprocessing }),
    [info, subject, JSON.stringify(preprocessing)],
  );
  return (
    <span class={problem ? 'thumbnail unusable' : 'thumbnail'} title={problem ?? subject.name}>
      {value?.kind === 'image' && <Picture pixels={value.pixels} label={subject.name} />}
      {value?.kind === 'audio' && <Wave envelope={value.envelope} label={subject.name} />}
      {!value && <small>{problem ? 'Not usable' : subject.name}</small>}
    </span>
  );
}
