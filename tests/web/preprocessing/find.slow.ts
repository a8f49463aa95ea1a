import { describeWith } from '../support/environment.js';
import { expectToFind } from './known.js';

describeWith(['shared'], 'on 32 photos without labels', () => {
  test.each([
    ['squeezenet_fp16.onnx', ['caffe'], ['imagenet', 'inception', 'unit']],
    ['shufflenet_v2_qoperator_int8.onnx', ['imagenet', 'clip'], ['unit', 'raw', 'caffe']],
    ['mobilenet_v1_050_160_uint8.tflite', ['inception'], ['raw', 'caffe']],
    ['mobilenet_v2_224_ptq.tflite', ['inception'], ['raw', 'caffe']],
    ['ultraface_rfb320.onnx', ['inception'], ['raw', 'caffe']],
    ['yunet_n_dynamic.onnx', [undefined, 'yolox'], ['imagenet', 'unit']],
    ['yolox_nano.onnx', ['yolox'], ['imagenet', 'yolo']],
    ['mp_face_short.tflite', ['inception'], ['raw', 'caffe']],
    ['mp_selfie.tflite', ['unit'], ['raw', 'caffe']],
    ['deeplabv3_mnv2_dm05.onnx', ['inception'], ['raw', 'caffe']],
    ['super_resolution_espcn.onnx', ['unit'], ['imagenet', 'inception']],
  ])('%s is found to take %j', expectToFind, 600_000);
});
