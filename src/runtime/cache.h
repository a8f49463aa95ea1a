// What lets a session keep a cache of keys and values in one place, and go from token to token without a new plan.
#pragma once

#include "runtime/graph.h"
#include "runtime/session.h"

namespace netfold::runtime {

/// Whether the group is a CachedAttention whose past and present are among the pairs, and are read by nothing else but
/// for their shapes. Only then may they lie in a buffer that has room for more positions.
bool canExtendInPlace(const Graph& graph, const Group& group, std::span<const PortPair> pairs);

/// Whether a group that is reshaped for `before` needs no reshape for `now`, although they differ in their lengths.
/// For a CachedAttention that extends its cache in place.
bool differOnlyInCacheLength(Views before, Views now);

/// Whether the group counts the positions of a cache or a mask, by a Shape or a sum, and so has nothing to reshape.
bool onlyCounts(const Group& group);
/// Of such a group, for two shapes of its first operand.
bool givesSameShape(const Group& group, const Shape& before, const Shape& now);

}  // namespace netfold::runtime
