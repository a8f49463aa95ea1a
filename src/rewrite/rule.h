// A rule is a pattern, a check and a replacement. The check changes nothing: it gives a verdict, which holds the
// replacement.
#pragma once

#include "base/text.h"
#include "rewrite/pass.h"
#include "rewrite/pattern.h"
#include "rewrite/rewriter.h"

namespace netfold {

struct Verdict {
  /// Builds what takes the place of the root's results. The new nodes come from the sources of the matched ones.
  /// It may edit the graph itself instead, and give no values.
  std::function<Values(Rewriter&)> replacement;
  /// Without a replacement: what the report says, if anything.
  std::string reason;
};

/// The rule is not about this, and nobody would ask why.
inline Verdict noMatch() { return {}; }
/// Somebody might expect the rule to apply, so the report tells why it does not.
template <class... Parts>
Verdict decline(const Parts&... reason) {
  return {nullptr, concat(reason...)};
}
Verdict replaceBy(Value* existing);
Verdict replaceBy(std::vector<Tensor> constants);
Verdict replaceBy(Op op, Values operands, Encoding encoding = {});
Verdict replaceBy(std::function<Value*(Rewriter&)> build);

/// Spelled `Conv "conv1"`, for reasons.
std::string describe(const Node& node);

enum class Encodings : uint8_t {
  /// Declines where a matched node declares an encoding or reads an encoded value, but for a float16 constant.
  Refused,
  /// The check answers for them.
  Checked,
};

struct Rule {
  std::string name;
  /// What the report says of each change, such as "folded a batch norm into the weights before it".
  std::string summary;
  /// A match is declined if an inner value that is not marked `shared` has another reader or is an output.
  Pattern pattern;
  std::function<Verdict(const Match&)> check;
  Encodings encodings = Encodings::Refused;
};

/// Applies the rules to every graph until none fits, and reports each change and each refusal that still stands.
/// At a node, the first rule that fits wins. If the rules never settle, the pass gives up.
void applyRules(PassContext& context, std::span<const Rule> rules);

/// A pass that applies the rules, and runs to a fixed point with its neighbours.
Pass rulePass(std::string name, std::string description, std::vector<std::string> needs, std::vector<Rule> rules);

}  // namespace netfold
