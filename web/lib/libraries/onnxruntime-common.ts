// A copy of its own keeps netfold out of the registry of an onnxruntime that runs in the same program.
export * from 'onnxruntime-common';
