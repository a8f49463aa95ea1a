// Exporters write an encoder and its decoder as several files, which become the two methods of one model.
#pragma once

#include <span>

#include "ir/model.h"

namespace netfold {

/// The methods "encoder" and "decoder", for a batch of one. Where the decoder has a cache, it takes one token in each
/// run and declares that cache as its state, and the encoder also gives the keys and values that it attends to.
/// `decoders` is one model, which may be a merged one, or the one for the first token and the one that has a past.
/// `shapes` pins the encoder's inputs. Throws ErrorCode::InvalidModel if the models do not belong together.
Model joinEncoderAndDecoder(const Model& encoder, std::span<const Model* const> decoders,
                            const std::map<std::string, Ints>& shapes);

}  // namespace netfold
