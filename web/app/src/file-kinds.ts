// A first sorting of files, by name. The package then reads each by its content.
import type { GivenFile } from './work/types.js';

type Test = (file: GivenFile) => boolean;

const named =
  (extensions: RegExp): Test =>
  ({ name }) =>
    extensions.test(name);

export const isModel = named(/\.(onnx|tflite|pt2|ptl?|torchscript|nfm)$/i);
export const isVideo = named(/\.(mp4|m4v|mov|webm|ogv)$/i);
/** Workers cannot decode these: only a window has an AudioContext. */
export const isCompressedSound = named(/\.(mp3|m4a|aac|flac|og[ga]|opus|weba)$/i);
export const isText = named(/\.(txt|[ct]sv|jsonl?|ndjson|names)$/i);
/** A model's tokenizer or configuration. A vocabulary would otherwise pass for a list of sentences. */
export const isCompanion = named(
  /(^|\/)((vocab|merges)\.txt|(tokenizer|modules|\w*config\w*)\.json|chat_template\.(jinja|json))$/i,
);

const isDecodable = named(/\.(jpe?g|jfif|png|webp|gif|bmp|avif|wav|np[yz])$/i);

export const isMedia: Test = (file) =>
  isDecodable(file) || isVideo(file) || isCompressedSound(file) || /^(image|audio|video)\//.test(file.media.type);
