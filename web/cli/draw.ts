// Draws an answer over its picture.
import { encode } from '@cwasm/lodepng';
import type { Box, ClassScore, Mask, Pixels, Prediction } from 'netfold';

type Color = readonly [red: number, green: number, blue: number];
type Rectangle = Pick<Box, 'x' | 'y' | 'width' | 'height'>;

/** Three by five dots: each digit is a row, whose bits are its dots. */
// prettier-ignore
const GLYPHS: Readonly<Record<string, string>> = {
  A: '25755', B: '65656', C: '34443', D: '65556', E: '74647', F: '74644', G: '34553', H: '55755', I: '72227',
  J: '11152', K: '55655', L: '44447', M: '57755', N: '65555', O: '25552', P: '65644', Q: '25573', R: '65655',
  S: '34216', T: '72222', U: '55557', V: '55552', W: '55775', X: '55255', Y: '55222', Z: '71247',
  0: '75557', 1: '26227', 2: '61247', 3: '61216', 4: '55711', 5: '74616', 6: '34757', 7: '71222', 8: '75757',
  9: '75716', '%': '51245', '-': '00700', _: '00007', '.': '00002', ',': '00024', "'": '22000', ' ': '00000',
};
const BLACK: Color = [0, 0, 0];
const MASK_OPACITY = 0.55;
const MOST_LETTERS = 24;

/** Steps of the golden angle keep neighbouring classes far apart in hue. */
function colorOf(index: number): Color {
  const wave = (phase: number): number => Math.round(170 + 85 * Math.cos(index * 2.4 + phase));
  return [wave(0), wave(2.1), wave(4.2)];
}

class Canvas implements Pixels {
  readonly width: number;
  readonly height: number;
  readonly data: Uint8ClampedArray;
  /** The width of a line, and of a letter's dot. */
  readonly #dot: number;

  constructor({ width, height, data }: Pixels) {
    [this.width, this.height, this.data] = [width, height, new Uint8ClampedArray(data)];
    this.#dot = Math.max(Math.round(Math.max(width, height) / 250), 1);
  }

  #fill({ x, y, width, height }: Rectangle, color: Color): void {
    const [left, right] = [Math.max(Math.round(x), 0), Math.min(Math.round(x + width), this.width)];
    const [top, bottom] = [Math.max(Math.round(y), 0), Math.min(Math.round(y + height), this.height)];
    const pixel = [...color, 255];
    for (let row = top; row < bottom; row++) {
      for (let column = left; column < right; column++) this.data.set(pixel, (row * this.width + column) * 4);
    }
  }

  /** Above that place, if there is room. A label with letters that have no glyph gives way to the class's index. */
  caption({ index, label, score }: ClassScore, x: number, y: number): void {
    const dot = this.#dot;
    const letters = [...(label ?? '').normalize('NFD').replace(/\p{M}/gu, '').toUpperCase()].slice(0, MOST_LETTERS);
    const name = letters.length > 0 && letters.every((letter) => letter in GLYPHS) ? letters.join('') : index;
    const text = [...`${name} ${Math.round(100 * score)}%`];
    const [width, height] = [(4 * text.length + 1) * dot, 7 * dot];
    const [left, top] = [Math.max(Math.min(x, this.width - width), 0), y < height ? y : y - height];
    this.#fill({ x: left, y: top, width, height }, colorOf(index));
    text.forEach((letter, place) => {
      for (let i = 0; i < 15; i++) {
        const [row, column] = [Math.floor(i / 3), i % 3];
        if ((Number(GLYPHS[letter]?.[row]) & (4 >> column)) === 0) continue;
        this.#fill(
          { x: left + (4 * place + column + 1) * dot, y: top + (row + 1) * dot, width: dot, height: dot },
          BLACK,
        );
      }
    });
  }

  box(box: Box): void {
    const [dot, color] = [this.#dot, colorOf(box.index)];
    for (const y of [box.y, box.y + box.height - dot]) this.#fill({ ...box, y, height: dot }, color);
    for (const x of [box.x, box.x + box.width - dot]) this.#fill({ ...box, x, width: dot }, color);
    this.caption(box, box.x, box.y);
  }

  /** Class 0 is nearly always the background, and is left as it is. */
  mask({ data }: Mask): void {
    const colors: Color[] = [];
    data.forEach((index, pixel) => {
      if (index === 0) return;
      (colors[index] ??= colorOf(index)).forEach((level, channel) => {
        this.data[pixel * 4 + channel]! += MASK_OPACITY * (level - this.data[pixel * 4 + channel]!);
      });
    });
  }
}

/** The PNG file. */
export function draw(picture: Pixels, { classes, boxes, mask, pixels }: Partial<Prediction>): Uint8Array {
  if (pixels) return encode(pixels);
  const canvas = new Canvas(picture);
  if (mask) canvas.mask(mask);
  for (const box of [...(boxes ?? [])].reverse()) canvas.box(box);
  if (classes?.[0]) canvas.caption(classes[0], 0, 0);
  return encode(canvas);
}
