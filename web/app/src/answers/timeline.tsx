// A sound and what the models make of it, on one axis of seconds.
import type { ComponentChildren, VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import * as format from '../format.js';
import { useObjectUrl } from '../ui/hooks.js';
import { Wave } from '../ui/picture.js';
import type { Recording, Series } from '../work/types.js';

const MOST_TICKS = 7;

/** Multiples of 1, 2 or 5 times a power of ten. */
function ticksUpTo(end: number): number[] {
  const power = 10 ** Math.floor(Math.log10(end / MOST_TICKS));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => end / each <= MOST_TICKS)!;
  return Array.from({ length: Math.floor(end / step - 0.3) + 1 }, (_, i) => i * step);
}

interface CurvesProps {
  name: string;
  /** One for each model. */
  series: readonly Series[];
  /** The share of the axis that they cover. */
  share: number;
}

export function Curves({ name, series, share }: CurvesProps): VNode {
  const least = Math.min(0, ...series.map(({ min }) => min));
  const most = Math.max(least === 0 ? 1 : 0, ...series.map(({ max }) => max));
  const pathOf = ({ envelope: { low, high } }: Series): string => {
    const point = (i: number, value: number): string =>
      `${(share * (i + 0.5)) / low.length},${(most - value) / (most - least)}`;
    return low.flatMap((value, i) => [point(i, value), point(i, high[i]!)]).join(' ');
  };
  return (
    <div class="curves">
      <svg viewBox="0 -0.05 1 1.1" preserveAspectRatio="none" role="img" aria-label={`Plot of ${name}`}>
        {series.map((each, i) => (
          <polyline key={i} class={i === 0 && series.length > 1 ? 'before' : 'after'} points={pathOf(each)} />
        ))}
      </svg>
      <small>{format.number(most)}</small>
      <small>{format.number(least)}</small>
    </div>
  );
}

interface TimelineProps {
  seconds: number;
  recording?: Recording;
  file?: File;
  /** The moment to start at. */
  start?: number;
  children?: ComponentChildren;
}

export function Timeline({ seconds, recording, file, start = 0, children }: TimelineProps): VNode {
  const player = useRef<HTMLAudioElement>(null);
  const [time, setTime] = useState(start);
  const url = useObjectUrl(recording && file);
  const at = (moment: number) => ({ left: `${(100 * moment) / seconds}%` });

  function seek(event: MouseEvent & { currentTarget: HTMLElement }): void {
    const { left, width } = event.currentTarget.getBoundingClientRect();
    if (player.current) player.current.currentTime = (seconds * (event.clientX - left)) / width;
  }

  return (
    <div class="timeline">
      <div class="tracks" onClick={seek}>
        {recording && <Wave envelope={recording.envelope} label="The sound" />}
        {children}
        {time > 0 && <span class="playhead" style={at(time)} />}
      </div>
      {seconds > 0 && (
        <div class="ticks" role="img" aria-label={`Axis of ${format.number(seconds)} seconds`}>
          {ticksUpTo(seconds).map((tick) => (
            <small key={tick} style={at(tick)}>
              {format.number(tick)} s
            </small>
          ))}
        </div>
      )}
      {url && (
        <audio
          ref={player}
          controls
          src={start > 0 ? `${url}#t=${start}` : url}
          aria-label="Player"
          onTimeUpdate={(event) => setTime(event.currentTarget.currentTime)}
        />
      )}
    </div>
  );
}
