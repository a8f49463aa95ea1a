// Reads WAV files ourselves: Node and workers have no decoder, and a browser's would resample in its own way.
import { mixDown, type Track } from './audio.js';
import { textAt, viewOf } from './sniff.js';

type Reader = (view: DataView, at: number, littleEndian: boolean) => number;

const [PCM, FLOAT, A_LAW, MU_LAW, EXTENSIBLE] = [1, 3, 6, 7, 0xfffe];

function fromALaw(byte: number): number {
  const code = byte ^ 0x55;
  const [exponent, fraction] = [(code >> 4) & 7, code & 15];
  const size = exponent === 0 ? 16 * fraction + 8 : (16 * fraction + 264) << (exponent - 1);
  return code & 0x80 ? size : -size;
}

function fromMuLaw(byte: number): number {
  const code = ~byte;
  const size = ((8 * (code & 15) + 132) << ((code >> 4) & 7)) - 132;
  return code & 0x80 ? -size : size;
}

/** By format tag and the bytes that a sample takes. Fewer bits than fit stand at the top, and need no other reader. */
const READERS: Record<string, Reader> = {
  [`${PCM}/1`]: (view, at) => (view.getUint8(at) - 128) / 128,
  [`${PCM}/2`]: (view, at, little) => view.getInt16(at, little) / 2 ** 15,
  [`${PCM}/3`]: (view, at, little) =>
    (view.getInt8(little ? at + 2 : at) * 2 ** 16 + view.getUint16(little ? at : at + 1, little)) / 2 ** 23,
  [`${PCM}/4`]: (view, at, little) => view.getInt32(at, little) / 2 ** 31,
  [`${PCM}/8`]: (view, at, little) => view.getInt32(little ? at + 4 : at, little) / 2 ** 31,
  [`${FLOAT}/4`]: (view, at, little) => view.getFloat32(at, little),
  [`${FLOAT}/8`]: (view, at, little) => view.getFloat64(at, little),
  [`${A_LAW}/1`]: (view, at) => fromALaw(view.getUint8(at)) / 2 ** 15,
  [`${MU_LAW}/1`]: (view, at) => fromMuLaw(view.getUint8(at)) / 2 ** 15,
};

/** ALSA's recorder puts 24 bits at the bottom of four bytes, under the same header. Then the lowest byte is in use. */
function hasLow24Bits(data: DataView): boolean {
  let isLowestUsed = false;
  for (let at = 0; at + 4 <= data.byteLength; at += 4) {
    const word = data.getInt32(at, true);
    if (word >> 24 !== 0 && word >> 23 !== -1) return false;
    isLowestUsed ||= (word & 0xff) !== 0;
  }
  return isLowestUsed;
}

/** Of a RIFF file, its big-endian twin RIFX, or one of their 64-bit forms: RF64, BW64 and Wave64. */
function findChunk(bytes: Uint8Array, id: string, little: boolean): DataView {
  const view = viewOf(bytes);
  const isWave64 = textAt(bytes, 0, 4) === 'riff';
  const [first, headerBytes, alignment] = isWave64 ? [40, 24, 8] : [12, 8, 2];
  const sizeAt = (at: number): number => {
    if (isWave64) return Math.max(Number(view.getBigUint64(at + 16, true)) - headerBytes, 0);
    const isInDs64 = textAt(bytes, at, 4) === 'data' && textAt(bytes, 12, 4) === 'ds64';
    return isInDs64 ? Number(view.getBigUint64(28, true)) : view.getUint32(at + 4, little);
  };
  for (let at = first; at + headerBytes <= bytes.length;) {
    const [start, size] = [at + headerBytes, sizeAt(at)];
    if (textAt(bytes, at, 4) === id) {
      // A recorder that streams, or was interrupted, leaves a size of 0 or one past the end. Players take what is there.
      return viewOf(bytes.subarray(start, size === 0 ? undefined : start + size));
    }
    at = start + Math.ceil(size / alignment) * alignment;
  }
  throw new Error(`it is cut short, or has no "${id.trim()}" chunk`);
}

/** Undefined if the sound is compressed, as with ADPCM or MP3. */
export function openWav(bytes: Uint8Array): Track | undefined {
  const little = textAt(bytes, 0, 4) !== 'RIFX';
  const format = findChunk(bytes, 'fmt ', little);
  const data = findChunk(bytes, 'data', little);
  if (format.byteLength < 16) throw new Error('its header is damaged');
  const field = (at: number): number => format.getUint16(at, little);
  const [channels, frameBytes, bits] = [field(2), field(12), field(14)];
  const [sampleRate, byteRate] = [format.getUint32(4, little), format.getUint32(8, little)];
  if (channels === 0 || sampleRate < 1000) throw new Error('its header is damaged');

  // Careless writers get the size of a frame wrong, so it counts only where the rest of the header bears it out.
  const isPadded = frameBytes % channels === 0 && byteRate === frameBytes * sampleRate;
  const width = Math.max(Math.ceil(bits / 8), isPadded ? frameBytes / channels : 0);
  const tag = field(0) === EXTENSIBLE && format.byteLength >= 26 ? field(24) : field(0);
  const isLow24 = tag === PCM && bits === 24 && width === 4 && little && hasLow24Bits(data);
  const read = READERS[`${tag}/${isLow24 ? 3 : width}`];
  if (!read) return undefined;
  const frames = Math.floor(data.byteLength / (channels * width));
  return mixDown(sampleRate, frames, channels, (frame, channel) =>
    read(data, (frame * channels + channel) * width, little),
  );
}
