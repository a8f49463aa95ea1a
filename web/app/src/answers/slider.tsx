// Two pictures in one place, with a line between them that the user moves.
import type { Pixels } from 'netfold';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Segmented } from '../ui/controls.js';
import { Picture } from '../ui/picture.js';

export interface NamedPicture {
  readonly name: string;
  readonly pixels: Pixels;
}

const ZOOMS = [
  ['fit', 'Fit'],
  ['1', '100%'],
  ['2', '200%'],
  ['4', '400%'],
] as const;

/** The last picture is on the right. Any of the others can be put on the left. */
export function PictureSlider({ pictures, isSmall }: { pictures: readonly NamedPicture[]; isSmall: boolean }): VNode {
  const [zoom, setZoom] = useState<(typeof ZOOMS)[number][0]>(isSmall ? 'fit' : '1');
  const [chosen, choose] = useState<string>();
  const [position, setPosition] = useState(50);
  const [right, others] = [pictures.at(-1)!, pictures.slice(0, -1)];
  const left = others.find(({ name }) => name === chosen) ?? others.at(-1);
  const { width, height } = right.pixels;
  const size =
    zoom === 'fit' ? { '--ratio': width / height } : { width: `${width * Number(zoom)}px`, maxWidth: 'none' };
  return (
    <div class="stack slider">
      {!isSmall && (
        <div class="row">
          {others.length > 1 && (
            <Segmented
              label="Picture on the left"
              value={left!.name}
              options={others.map(({ name }) => [name, name] as const)}
              onChange={choose}
            />
          )}
          <Segmented label="Zoom" value={zoom} options={ZOOMS} onChange={setZoom} />
          <span class="muted">
            {width} × {height} pixels
          </span>
        </div>
      )}
      <div class="slider-window" role="group" aria-label="Before and after" tabIndex={0}>
        <div class={Number(zoom) > 1 ? 'overlaid zoomed' : 'overlaid'} style={{ ...size, '--split': `${position}%` }}>
          <Picture pixels={right.pixels} label={right.name} />
          {left && (
            <div class="slider-left">
              <Picture pixels={left.pixels} label={left.name} />
            </div>
          )}
        </div>
      </div>
      {left && (
        <div class="slider-control">
          <span class="muted">{left.name}</span>
          <input
            type="range"
            aria-label={`Line between ${left.name} and ${right.name}`}
            value={position}
            onInput={(event) => setPosition(event.currentTarget.valueAsNumber)}
          />
          <span class="muted">{right.name}</span>
        </div>
      )}
    </div>
  );
}
