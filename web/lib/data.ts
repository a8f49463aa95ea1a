// "netfold/data": pictures, sounds and files as a model's feeds. It loads no WebAssembly module of netfold's.
export { camera, microphone, videoFrames } from './data/capture.js';
export { decodeAudio, decodeImage } from './data/decode.js';
export { type FileOrFolder, listFiles } from './data/files.js';
export { generateFeeds } from './data/generate.js';
export { previewPixels } from './data/image.js';
export { readLabels } from './data/labels.js';
export { toFloat32 } from './data/numbers.js';
export { guessPreprocessing } from './data/preprocessing.js';
export { presets } from './data/presets.js';
export { openSamples, preprocess } from './data/samples.js';
export { readTexts } from './data/texts.js';
export { type ErrorCode, NetfoldError } from './errors.js';
export { writesText } from './tasks/methods.js';
export { takesMessages } from './text/chat.js';
export { takesText } from './text/ports.js';
export type * from './types/data.js';
export type * from './types/tensor.js';
export { QUANTIZE_CHOICES } from './quantize/choices.js';
