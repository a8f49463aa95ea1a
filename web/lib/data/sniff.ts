// Tells a file's format by its content: extensions lie, and may be missing.

export type FileKind = 'image' | 'audio' | 'video' | 'arrays';

export interface FileFormat {
  readonly kind: FileKind;
  readonly name: string;
}

/* eslint-disable no-control-regex -- signatures are bytes */
const SIGNATURES: readonly (readonly [RegExp, FileKind, string])[] = [
  [/^\xff\xd8\xff/, 'image', 'JPEG'],
  [/^\x89PNG/, 'image', 'PNG'],
  [/^RIFF.{4}WEBP/s, 'image', 'WebP'],
  [/^GIF8[79]a/, 'image', 'GIF'],
  [/^BM.{12}[\x0c-\x7c]\0\0\0/s, 'image', 'BMP'],
  [/^.{4}ftypavi[fs]/s, 'image', 'AVIF'],
  [/^.{4}ftyp(hei[cx]|mif1)/s, 'image', 'HEIC'],
  [/^(II\*\0|MM\0\*)/, 'image', 'TIFF'],
  [/^\x93NUMPY/, 'arrays', 'npy'],
  [/^PK\x03\x04/, 'arrays', 'npz'],
  [/^((RIF[FX]|RF64|BW64).{4}WAVE|riff\x2e\x91\xcf\x11)/s, 'audio', 'WAV'],
  [/^FORM.{4}AIF[FC]/s, 'audio', 'AIFF'],
  [/^caff\0\x01/, 'audio', 'CAF'],
  [/^\.snd\0/, 'audio', 'AU'],
  [/^fLaC/, 'audio', 'FLAC'],
  [/^OggS/, 'audio', 'Ogg'],
  [/^.{4}ftypM4A/s, 'audio', 'M4A'],
  [/^\xff[\xf1\xf9]/, 'audio', 'AAC'],
  [/^(ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/, 'audio', 'MP3'],
  [/^.{4}ftyp/s, 'video', 'MP4'],
  [/^\x1a\x45\xdf\xa3/, 'video', 'WebM'],
];
/* eslint-enable no-control-regex */

/** Bytes as text, one character each. */
export function textAt(bytes: Uint8Array, start: number, length: number): string {
  return Array.from(bytes.subarray(start, start + length), (byte) => String.fromCharCode(byte)).join('');
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function sniff(bytes: Uint8Array): FileFormat | undefined {
  const head = textAt(bytes, 0, 20);
  const found = SIGNATURES.find(([signature]) => signature.test(head));
  return found && { kind: found[1], name: found[2] };
}
