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
      const angle = (-2 * Math.PI * bin) / (done * radix);
      const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
      for (let i = 0; i < run; i++) {
        // Horner's rule, in the powers of the bin's rotation.
        let source = first + (radix - 1) * run + i;
        let real = re[source]!;
        let imaginary = im[source]!;
        while ((source -= run) >= first) {
          const next = real * cos - imaginary * sin + re[source]!;
          imaginary = real * sin + imaginary * cos + im[source]!;
          real = next;
        }
        sumRe[target + i] = real;
        sumIm[target + i] = imaginary;
      }
    }
    [from, to] = [to, from];
    done *= radix;
  }
  return from;
}
