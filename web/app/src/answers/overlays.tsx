// Boxes and masks over the photo.
import type { Box, ClassScore, Pixels } from 'netfold';
import type { VNode } from 'preact';
import * as format from '../format.js';
import { cssColor } from '../pixels.js';
import { Picture } from '../ui/picture.js';
import type { Photo } from '../work/types.js';

const MOST_KEYS = 6;
/** Beyond these, tags would hide the photo. */
const MOST_TAGS = 12;

function Key({ entries }: { entries: readonly (readonly [color: string | undefined, string, string])[] }): VNode {
  return (
    <ul class="key inline">
      {entries.slice(0, MOST_KEYS).map(([color, name, detail], i) => (
        <li key={i}>
          <span class="swatch" style={{ background: color }} />
          {name} <span class="muted">{detail}</span>
        </li>
      ))}
      {entries.length > MOST_KEYS && <li class="muted">and {format.count(entries.length - MOST_KEYS)} more</li>}
    </ul>
  );
}

function BoxMark({ box, photo, isTagged }: { box: Box; photo: Photo; isTagged: boolean }): VNode {
  const share = (length: number, whole: number): string => `${(100 * length) / whole}%`;
  const style = {
    left: share(box.x, photo.width),
    top: share(box.y, photo.height),
    width: share(box.width, photo.width),
    height: share(box.height, photo.height),
    '--rank': Math.round(box.score * 100),
    '--color': cssColor(box.index),
  };
  const text = `${format.className(box)}, ${Math.floor(box.score * 100)}%`;
  const side = [box.y < photo.height / 10 && 'inside', box.x > photo.width * 0.6 && 'leftward'].filter(Boolean);
  return (
    <li style={style} title={text}>
      <span class={isTagged ? side.join(' ') : 'unseen'}>{text}</span>
    </li>
  );
}

export function Boxes({ boxes, photo, isSmall }: { boxes: readonly Box[]; photo?: Photo; isSmall: boolean }): VNode {
  const firsts = boxes.filter((box, i) => boxes.findIndex(({ index }) => index === box.index) === i);
  const countOf = (first: Box): string => `× ${boxes.filter(({ index }) => index === first.index).length}`;
  return (
    <>
      {photo && (
        <div class="overlaid" style={{ '--ratio': photo.width / photo.height }}>
          <Picture pixels={photo.pixels} label="The photo" />
          <ul class="boxes" aria-label="Boxes">
            {boxes.map((box, i) => (
              <BoxMark key={i} box={box} photo={photo} isTagged={!isSmall && i < MOST_TAGS} />
            ))}
          </ul>
        </div>
      )}
      {boxes.length === 0 && <p class="muted">Nothing found</p>}
      <Key entries={firsts.map((box) => [cssColor(box.index), format.className(box), countOf(box)])} />
    </>
  );
}

export function Mask(props: { overlay: Pixels; classes: readonly ClassScore[]; photo: Photo | undefined }): VNode {
  const { overlay, classes, photo } = props;
  const colorOf = (index: number): string | undefined => (index === 0 ? undefined : cssColor(index));
  return (
    <>
      <div class="overlaid" style={{ '--ratio': overlay.width / overlay.height }}>
        {photo && <Picture pixels={photo.pixels} label="The photo" />}
        <Picture pixels={overlay} label="The mask" />
      </div>
      <Key entries={classes.map((each) => [colorOf(each.index), format.className(each), format.percent(each.score)])} />
    </>
  );
}
