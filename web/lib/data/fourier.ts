// The discrete Fourier transform of any length. Libraries have it for powers of two, and Whisper's frames are 400 long.

export interface Complex {
  readonly re: Float64Array;
  readonly im: Float64Array;
}

export const zeros = (length: number): Complex => ({ re: new Float64Array(length), im: new Float64Array(length) });

/** Four counts as one factor, which saves a pass. */
function factorsOf(length: number): number[] {
  const factors: number[] = [];
  for (; length % 4 === 0; length /= 4) factors.push(4);
  for (let factor = 2; length > 1; factor++) for (; length % factor === 0; length /= factor) factors.push(factor);
  return factors;
}

/**
 * Transforms `count` signals at once, which are interleaved: sample t of signal s is at t * count + s. It overwrites them.
 * This is Stockham's form, in which each pass joins `radix` shorter transforms and nothing needs reordering.
 */
export function fourier(signals: Complex, count: number): Complex {
  const length = signals.re.length / count;
  let [from, to] = [signals, zeros(signals.re.length)];
  let done = 1;
  for (const radix of factorsOf(length)) {
    const run = signals.re.length / (done * radix);
    const [{ re, im }, { re: sumRe, im: sumIm }] = [from, to];
    for (let bin = 0; bin < done * radix; bin++) {
      const [first, target] = [(bin % done) * radix * run, bin * run];
      sumRe.set(re.subarray(first, first + run), target);
      sumIm.set(im.subarray(first, first + run), target);
      for (let part = 1; part < radix; part++) {
        const angle = (-2 * Math.PI * part * bin) / (done * radix);
        const [cos, sin, source] = [Math.cos(angle), Math.sin(angle), first + part * run];
        for (let i = 0; i < run; i++) {
          sumRe[target + i]! += re[source + i]! * cos - im[source + i]! * sin;
          sumIm[target + i]! += re[source + i]! * sin + im[source + i]! * cos;
        }
      }
    }
    [from, to] = [to, from];
    done *= radix;
  }
  return from;
}
