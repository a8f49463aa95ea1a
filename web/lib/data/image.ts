// Between pixels and tensors.
import { countOf } from '../tensor.js';
import type { ImagePreprocessing, Pixels, Port, Tensor } from '../types/index.js';
import { fromNumbers, toFloat32 } from './numbers.js';
import { dimsFor } from './preprocessing.js';
import { lumaOf, resizePicture } from './resize.js';

/** Where a tensor holds each channel: as which of red, green and blue, from which element, and how far apart. */
function channelsOf({ width, height, layout, color, mean, std }: ImagePreprocessing) {
  return mean.map((_, channel) => ({
    source: color === 'bgr' ? 2 - channel : channel,
    start: layout === 'nchw' ? channel * width * height : channel,
    stride: layout === 'nchw' ? 1 : mean.length,
    mean: mean[channel]!,
    std: std[channel]!,
  }));
}

/** Puts luma in place of red. */
function makeGray(rgb: Uint8ClampedArray): void {
  for (let i = 0; i < rgb.length; i += 3) rgb[i] = lumaOf(rgb, i);
}

export function imageToTensor(picture: Pixels, preprocessing: ImagePreprocessing, port: Port): Tensor {
  return rgbToTensor(resizePicture(picture, preprocessing), preprocessing, port);
}

/** Uses up a picture that is resized already. A port with a fixed batch above one gets it that many times. */
export function rgbToTensor(rgb: Uint8ClampedArray, preprocessing: ImagePreprocessing, port: Port): Tensor {
  if (preprocessing.color === 'gray') makeGray(rgb);
  const dims = dimsFor(port, preprocessing);
  const values = new Float32Array(countOf(dims));
  for (const { source, start, stride, mean, std } of channelsOf(preprocessing)) {
    for (let from = source, to = start; from < rgb.length; from += 3, to += stride)
      values[to] = (rgb[from]! - mean) / std;
  }
  const size = countOf(dims.slice(-3));
  for (let at = size; at < values.length; at += size) values.copyWithin(at, 0, size);
  return fromNumbers(port, dims, values);
}

/** What the model sees: the picture in a preprocessed tensor. Pass the port if it is quantized. */
export function previewPixels(
  tensor: Tensor,
  preprocessing: ImagePreprocessing,
  port?: Port,
): Pixels & { readonly data: Uint8ClampedArray<ArrayBuffer> } {
  const { width, height, color } = preprocessing;
  const values = toFloat32(tensor, port?.quantization);
  const data = new Uint8ClampedArray(width * height * 4).fill(255);
  for (const { source, start, stride, mean, std } of channelsOf(preprocessing)) {
    for (let from = start, to = source; to < data.length; from += stride, to += 4) {
      data[to] = values[from]! * std + mean;
      if (color === 'gray') data[to + 1] = data[to + 2] = data[to]!;
    }
  }
  return { width, height, data };
}
