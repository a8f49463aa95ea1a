#include "passes/standard.h"

#include "base/error.h"
#include "passes/passes.h"
#include "rewrite/rule_text.h"

namespace netfold {
namespace {

std::vector<Pass> makePasses(Folding folding) {
  using namespace passes;
  return {
      // Tidy. Twins merge before constants fold, so that shared weights are transposed once.
      deadCode(),
      identities(),
      linear(),
      constantPool(),
      subexpressions(),
      shapes(),
      constants(folding),
      branches(),
      casts(),
      // Attention is recognized before transposes can move in between its scales and its products.
      attention(),
      rotary(),
      transposes(),
      layoutPass(),
      reshapes(),
      slices(),
      // Recognize, while the spelled-out forms are whole.
      cache(),
      activations(),
      norms(),
      // Fold and fuse.
      arithmetic(),
      batchNorm(folding),
      scales(folding),
      pads(),
      clamps(),
      // Lower.
      fuseQuantizedPass(),
      conv1d(),
  };
}

}  // namespace

std::vector<Pass> standardPasses(Folding folding) {
  // The default passes are kept, so that their patterns are parsed once.
  static const std::vector<Pass> careful = makePasses(Folding::Careful);
  return folding == Folding::Careful ? careful : makePasses(folding);
}

Pass userRulesPass(const std::vector<std::string>& texts) {
  std::vector<Rule> rules;
  for (size_t i = 0; i < texts.size(); ++i) {
    try {
      for (Rule& rule : parseRules(texts[i])) rules.push_back(std::move(rule));
    } catch (const Error& error) {
      fail(ErrorCode::InvalidArgument, texts.size() == 1 ? "in the rules" : concat("in rule text ", i + 1), ", ",
           error.what());
    }
  }
  Pass pass = rulePass("user-rules", "Applies your own rules", {}, std::move(rules));
  // A rule of the user's that loops by itself is a wrong argument, which only they can mend.
  pass.run = [apply = std::move(pass.run)](PassContext& context) {
    apply(context);
    if (const Remark* failure = context.failure()) {
      throw Error(ErrorCode::InvalidArgument, failure->message + ". Narrow its pattern", failure->sources.first());
    }
  };
  return pass;
}

}  // namespace netfold
