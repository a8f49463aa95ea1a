#include <algorithm>
#include <cctype>

#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/matrix.h"
#include "ops/movement.h"

namespace netfold::frontend {
namespace {

/// A character for each axis. The axes of an ellipsis are the digits, counted from the last.
using Labels = std::string;

struct Term {
  Value* value;
  Labels labels;
};

bool contains(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// Those of `labels` that are, or are not, in `others`.
Labels filtered(Labels labels, const Labels& others, bool areIn) {
  std::erase_if(labels, [&](char label) { return contains(others, label) != areIn; });
  return labels;
}

Ints axesOf(const Labels& labels, const Labels& wanted) {
  Ints axes;
  for (const char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
  return axes;
}

class Einsum {
 public:
  Einsum(Emitter& emit, std::string_view equation) : emit_(emit), equation_(equation) {}

  Value* lower(const Values& operands) {
    std::vector<Term> terms = parse(operands);
    Term result = withoutRepeats(terms.front());
    for (size_t next = 1; next < terms.size(); ++next) {
      Labels needed = output_;
      for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].labels;
      const Term right = withoutRepeats(terms[next]);
      result =
          contract(summedDownTo(result, needed + right.labels), summedDownTo(right, needed + result.labels), needed);
    }
    return arranged(summedDownTo(result, output_), output_);
  }

 private:
  [[noreturn]] void failEquation(std::string_view fault) const {
    failInvalid("its equation ", quote(equation_), ' ', fault);
  }

  Labels expanded(Labels text, size_t ellipsisRank) const {
    const size_t dots = text.find("...");
    if (dots != Labels::npos) text.erase(dots, 3);
    if (!std::all_of(text.begin(), text.end(), [](unsigned char label) { return std::isalpha(label) != 0; })) {
      failEquation("is malformed");
    }
    if (dots == Labels::npos) return text;
    for (size_t i = 0; i < ellipsisRank; ++i) text.insert(dots, 1, static_cast<char>('0' + i));
    return text;
  }

  std::vector<Term> parse(const Values& operands) {
    std::string text(equation_);
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    std::string left = text.substr(0, arrow) + ',';
    if (static_cast<size_t>(std::count(left.begin(), left.end(), ',')) != operands.size()) {
      failEquation("does not have a term for each input");
    }
    std::vector<Term> terms;
    Labels all;
    size_t ellipsisRank = 0;
    for (Value* operand : operands) {
      const std::string term = left.substr(0, left.find(','));
      left.erase(0, term.size() + 1);
      const size_t unnamed = rankOf(operand) - std::min(rankOf(operand), expanded(term, 0).size());
      terms.push_back({operand, expanded(term, unnamed)});
      if (terms.back().labels.size() != rankOf(operand)) failEquation("does not fit the ranks of its inputs");
      ellipsisRank = std::max(ellipsisRank, unnamed);
      all += terms.back().labels;
    }
    output_ = expanded(arrow != text.npos ? text.substr(arrow + 2) : "..." + lettersUsedOnce(all), ellipsisRank);
    for (const char label : output_) {
      if (!contains(all, label) || output_.find(label) != output_.rfind(label)) failEquation("has a wrong result");
    }
    return terms;
  }

  static Labels lettersUsedOnce(const Labels& all) {
    Labels once;
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::count(all.begin(), all.end(), label) == 1) once += label;
    }
    return once;
  }

  Value* arranged(const Term& term, const Labels& order) {
    return emit_.permute(term.value, axesOf(term.labels, order));
  }

  /// Takes the diagonal of the axes that share a label.
  Term withoutRepeats(Term term) {
    for (size_t first = 0; first < term.labels.size(); ++first) {
      while (term.labels.rfind(term.labels[first]) != first) {
        const size_t second = term.labels.rfind(term.labels[first]);
        const auto positions = [&](size_t axis) {
          return emit_.alongAxis(emit_.iota(emit_.size(term.value, static_cast<int64_t>(axis))), axis,
                                 term.labels.size());
        };
        Value* isDiagonal = emit_.apply(ops::Equal(), {positions(first), positions(second)});
        Value* masked = emit_.apply(ops::Where(), {isDiagonal, term.value, 0});
        term.value = emit_.reduce(ops::ReduceSum, masked, {static_cast<int64_t>(second)}, false);
        term.labels.erase(second, 1);
      }
    }
    return term;
  }

  Term summedDownTo(const Term& term, const Labels& needed) {
    const Ints axes = axesOf(term.labels, filtered(term.labels, needed, false));
    if (axes.empty()) return term;
    return {emit_.reduce(ops::ReduceSum, term.value, axes, false), filtered(term.labels, needed, true)};
  }

  Value* sizesOf(const Term& term, const Labels& labels) {
    Values sizes;
    for (const int64_t axis : axesOf(term.labels, labels)) sizes.push_back(emit_.size(term.value, axis));
    return emit_.joined(sizes);
  }

  /// As [batch..., rows, columns], each of the last two merged from any number of axes.
  Value* asMatrices(const Term& term, const Labels& batch, const Labels& rows, const Labels& columns) {
    Value* value = arranged(term, batch + rows + columns);
    if (rows.size() == 1 && columns.size() == 1) return value;
    const auto merged = [&](const Labels& labels) {
      Value* product = emit_.ints({1});
      for (const char label : labels) product = emit_.apply(ops::Mul(), {product, sizesOf(term, {label})});
      return product;
    };
    return emit_.reshape(value, {sizesOf(term, batch), merged(rows), merged(columns)});
  }

  /// With an axis for each of `labels`, of size 1 where the term has none.
  Value* spread(const Term& term, const Labels& labels) {
    return emit_.unsqueeze(arranged(term, filtered(labels, term.labels, true)),
                           axesOf(labels, filtered(labels, term.labels, false)));
  }

  /// An axis of size 1 broadcasts even if it is summed, which those of a MatMul do not.
  Value* broadcastAlong(const Labels& inner, const Term& term, const Term& other) {
    Values sizes(term.labels.size(), emit_.ints({1}));
    bool mayGrow = false;
    for (const char label : inner) {
      const size_t axis = term.labels.find(label);
      const Dim own = dimOf(term.value, static_cast<int64_t>(axis));
      if (broadcast(own, dimOf(other.value, static_cast<int64_t>(other.labels.find(label)))) == own) continue;
      sizes[axis] = sizesOf(other, {label});
      mayGrow = true;
    }
    return mayGrow ? emit_.fold(ops::Expand(), {term.value, emit_.joined(sizes)}) : term.value;
  }

  Term contract(Term a, Term b, const Labels& needed) {
    const Labels shared = filtered(a.labels, b.labels, true);
    const Labels batch = filtered(shared, needed, true);
    const Labels inner = filtered(shared, needed, false);
    a.value = broadcastAlong(inner, a, b);
    b.value = broadcastAlong(inner, b, a);
    const Labels rows = filtered(a.labels, shared, false);
    const Labels columns = filtered(b.labels, shared, false);
    const Labels labels = batch + rows + columns;
    if (inner.empty()) return {emit_.add(ops::Mul(), {spread(a, labels), spread(b, labels)}), labels};

    // Without batch axes, MatMul takes any number of row axes as they are.
    const bool keepsRows = batch.empty() && inner.size() == 1 && !rows.empty();
    Value* left = keepsRows ? arranged(a, rows + inner) : asMatrices(a, batch, rows, inner);
    Value* product = emit_.add(ops::MatMul(), {left, asMatrices(b, batch, inner, columns)});
    if ((keepsRows || rows.size() == 1) && columns.size() == 1) return {product, labels};
    Value* leading = batch.empty() ? emit_.ints({}) : emit_.sizes(product, 0, static_cast<int64_t>(batch.size()));
    return {emit_.reshape(product, {leading, sizesOf(a, rows), sizesOf(b, columns)}), labels};
  }

  Emitter& emit_;
  std::string_view equation_;
  Labels output_;
};

}  // namespace

Value* lowerEinsum(Emitter& emit, std::string_view equation, const Values& operands) {
  return Einsum(emit, equation).lower(operands);
}

}  // namespace netfold::frontend
