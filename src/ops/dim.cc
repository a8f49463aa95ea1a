#include "ops/dim.h"

#include <algorithm>
#include <map>
#include <span>

#include "base/error.h"

namespace netfold {
namespace {

constexpr size_t kMaxTerms = 8;
constexpr size_t kMaxFactors = 8;
constexpr size_t kMaxAtomLength = 400;

int64_t floorDivide(int64_t dividend, int64_t divisor) {
  const bool roundedUp = dividend % divisor != 0 && (dividend < 0) != (divisor < 0);
  return dividend / divisor - (roundedUp ? 1 : 0);
}

}  // namespace

struct Dim::Atom {
  Kind kind;
  /// Names are in quotes, which keep one from reading as an expression that it merely resembles.
  std::string spelling;
  Dims arguments;
  std::string name;
  uint32_t occurrence = 0;
};

bool Dim::Factor::operator==(const Factor& other) const {
  return atom == other.atom || atom->spelling == other.atom->spelling;
}

std::strong_ordering Dim::Factor::operator<=>(const Factor& other) const {
  return atom->spelling <=> other.atom->spelling;
}

Dim Dim::of(const Factor& factor) { return sumOf({{1, {factor}}}); }

Dim Dim::symbol(std::string_view name, uint32_t occurrence) {
  std::string spelling = concat('"', name, '"');
  if (occurrence > 0) spelling += concat('\'', occurrence);
  return of({std::make_shared<const Atom>(Atom{Kind::Symbol, std::move(spelling), {}, std::string(name), occurrence})});
}

Dim Dim::unknown() {
  Dim dim;
  dim.terms_ = std::make_shared<const Terms>();
  return dim;
}

Dim Dim::sumOf(Terms terms) {
  Terms merged;
  for (Term& term : terms) {
    if (term.factors.size() > kMaxFactors) return unknown();
    const auto place = std::find_if(merged.begin(), merged.end(), [&](auto& t) { return t.factors >= term.factors; });
    if (place == merged.end() || place->factors != term.factors) {
      merged.insert(place, std::move(term));
    } else if (__builtin_add_overflow(place->coefficient, term.coefficient, &place->coefficient)) {
      return unknown();
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  Dim sum;
  if (!merged.empty() && merged.front().factors.empty()) {
    sum.constant_ = merged.front().coefficient;
    merged.erase(merged.begin());
  }
  if (merged.size() > kMaxTerms) return unknown();
  if (!merged.empty()) sum.terms_ = std::make_shared<const Terms>(std::move(merged));
  return sum;
}

Dim::Terms Dim::allTerms() const {
  Terms terms = isStatic() ? Terms() : *terms_;
  if (constant_ != 0) terms.push_back({constant_, {}});
  return terms;
}

int64_t Dim::value() const {
  invariant(isStatic(), "only a static size is read as a number");
  return constant_;
}

std::optional<std::string> Dim::symbolName() const {
  const Atom* symbol = asAtom(Kind::Symbol);
  return symbol != nullptr ? std::optional(symbol->name) : std::nullopt;
}

uint32_t Dim::occurrence() const {
  const Atom* symbol = asAtom(Kind::Symbol);
  return symbol != nullptr ? symbol->occurrence : 0;
}

Dim Dim::asDeclared() const {
  if (isStatic() || isUnknown()) return *this;
  const auto declared = [](const Atom& atom) {
    if (atom.kind == Kind::Symbol) return symbol(atom.name);
    Dim result = atom.arguments[0].asDeclared();
    for (const Dim& argument : std::span(atom.arguments).subspan(1)) {
      const Dim next = argument.asDeclared();
      if (atom.kind == Kind::Floor) result = floorDiv(result, next);
      if (atom.kind == Kind::Minimum) result = minimum(result, next);
      if (atom.kind == Kind::Maximum) result = maximum(result, next);
      if (atom.kind == Kind::Broadcast) result = broadcast(result, next);
    }
    return result;
  };
  Dim sum = constant_;
  for (const Term& term : *terms_) {
    Dim product = term.coefficient;
    for (const Factor& factor : term.factors) product = product * declared(*factor.atom);
    sum = sum + product;
  }
  // Callers rely on a static size, and this one holds only if sizes of one name are equal.
  return sum.isStatic() ? unknown() : sum;
}

bool Dim::isZeroOnlyWith(const Dim& other) const {
  const auto isProduct = [](const Dim& dim) {
    return !dim.isStatic() && dim.constant_ == 0 && dim.terms_->size() == 1;
  };
  if (!isProduct(*this) || !isProduct(other)) return isAtLeast(0) && floorDiv(other, *this) * *this == other;
  // Zero broadcasts only to zero.
  return std::ranges::all_of(terms_->front().factors, [&](const Factor& mine) {
    return std::ranges::any_of(other.terms_->front().factors,
                               [&](const Factor& theirs) { return broadcast(of(mine), of(theirs)) == of(theirs); });
  });
}

bool Dim::isIdenticalTo(const Dim& other) const {
  if (constant_ != other.constant_ || isStatic() != other.isStatic()) return false;
  return terms_ == other.terms_ || *terms_ == *other.terms_;
}

bool Dim::isAtLeast(int64_t bound) const {
  if (isUnknown() || constant_ < bound) return false;
  return isStatic() || std::all_of(terms_->begin(), terms_->end(), [](auto& term) { return term.coefficient > 0; });
}

bool Dim::neverEquals(const Dim& other) const {
  if (isStatic() && other.isStatic()) return constant_ != other.constant_;
  return (*this - other).isAtLeast(1) || (other - *this).isAtLeast(1);
}

Dim operator+(const Dim& a, const Dim& b) {
  int64_t sum = 0;
  if (a.isUnknown() || b.isUnknown() || __builtin_add_overflow(a.constant_, b.constant_, &sum)) return Dim::unknown();
  if (a.isStatic() && b.isStatic()) return sum;
  Dim::Terms terms = a.allTerms();
  for (Dim::Term& term : b.allTerms()) terms.push_back(std::move(term));
  return Dim::sumOf(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a == 0 || b == 0) return 0;
  int64_t product = 0;
  if (a.isUnknown() || b.isUnknown() || __builtin_mul_overflow(a.constant_, b.constant_, &product)) {
    return Dim::unknown();
  }
  if (a.isStatic() && b.isStatic()) return product;
  Dim::Terms terms;
  for (const Dim::Term& left : a.allTerms()) {
    for (const Dim::Term& right : b.allTerms()) {
      Dim::Term& term = terms.emplace_back(left);
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient)) return Dim::unknown();
      for (const Dim::Factor& factor : right.factors) {
        term.factors.insert(std::lower_bound(term.factors.begin(), term.factors.end(), factor), factor);
      }
    }
  }
  return Dim::sumOf(std::move(terms));
}

Dim floorDiv(const Dim& dividend, const Dim& divisor) {
  if (dividend.isUnknown() || divisor.isUnknown() || divisor == 0 || divisor == INT64_MIN) return Dim::unknown();
  if (divisor.isStatic() && divisor.value() < 0) return floorDiv(dividend * -1, -divisor.value());
  if (dividend.isStatic() && divisor.isStatic()) return floorDivide(dividend.value(), divisor.value());
  if (dividend == divisor) return 1;

  const Dim::Terms divisorTerms = divisor.allTerms();
  if (divisorTerms.size() != 1 || divisorTerms[0].coefficient < 0) return Dim::unknown();
  const auto& [step, sharedFactors] = divisorTerms[0];
  // Whole multiples move out, so what stays under the floor is never negative and is spelled one way.
  Dim::Terms whole;
  Dim::Terms rest;
  for (Dim::Term& term : dividend.allTerms()) {
    for (const Dim::Factor& factor : sharedFactors) {
      const auto found = std::find(term.factors.begin(), term.factors.end(), factor);
      if (found == term.factors.end()) return Dim::unknown();
      term.factors.erase(found);
    }
    const int64_t remainder = term.coefficient % step;
    whole.push_back({floorDivide(term.coefficient, step), term.factors});
    rest.push_back({remainder < 0 ? remainder + step : remainder, term.factors});
  }
  Dim quotient = Dim::sumOf(std::move(whole));
  Dim remainder = Dim::sumOf(std::move(rest));
  if (remainder.isUnknown()) return remainder;
  if (remainder.isStatic()) return quotient;
  return quotient + Dim::call(Dim::Kind::Floor, {remainder, step});
}

Dim minimum(const Dim& a, const Dim& b) {
  if (a.isStatic() && b.isStatic()) return std::min(a.value(), b.value());
  if ((b - a).isAtLeast(0)) return a;
  if ((a - b).isAtLeast(0)) return b;
  return a.isAtLeast(0) && b.isAtLeast(0) ? Dim::call(Dim::Kind::Minimum, {a, b}) : Dim::unknown();
}

Dim maximum(const Dim& a, const Dim& b) {
  if (a.isStatic() && b.isStatic()) return std::max(a.value(), b.value());
  if ((b - a).isAtLeast(0)) return b;
  if ((a - b).isAtLeast(0)) return a;
  return a.isAtLeast(0) || b.isAtLeast(0) ? Dim::call(Dim::Kind::Maximum, {a, b}) : Dim::unknown();
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == 1 || a == b) return b;
  if (b == 1) return a;
  if (a.isStatic() && b.isStatic()) fail(ErrorCode::InvalidModel, "the sizes ", a, " and ", b, " do not broadcast");
  if (a.isStatic() || b.isStatic()) return a.isStatic() ? a : b;
  if (a.isUnknown() || b.isUnknown()) return Dim::unknown();

  // Neither order nor repetition matters, so a residual connection leaves a size as it is.
  Dims parts;
  for (const Dim* side : {&a, &b}) {
    const Dim::Atom* inner = side->asAtom(Dim::Kind::Broadcast);
    for (const Dim& part : inner != nullptr ? inner->arguments : Dims{*side}) {
      if (std::ranges::find(parts, part) == parts.end()) parts.push_back(part);
    }
  }
  // min(n, 512) against n is n, or else the run fails. A table of positions that is cut to a sequence's length is so.
  const Dims all = parts;
  std::erase_if(parts, [&](const Dim& part) {
    const Dim::Atom* cut = part.asAtom(Dim::Kind::Minimum);
    return cut != nullptr && cut->arguments[1].isStatic() && std::ranges::find(all, cut->arguments[0]) != all.end();
  });
  return parts.size() == 1 ? parts[0] : Dim::call(Dim::Kind::Broadcast, std::move(parts));
}

Dim Dim::call(Kind function, Dims arguments) {
  // One order gives one spelling. It puts a number last, where a divisor belongs.
  std::map<std::pair<bool, std::string>, Dim> sorted;
  for (Dim& argument : arguments) {
    if (argument.isUnknown()) return unknown();
    sorted.emplace(std::pair(argument.isStatic(), argument.spelling()), argument);
  }
  arguments.clear();
  std::vector<std::string> parts;
  for (const auto& [key, argument] : sorted) {
    parts.push_back(key.second);
    arguments.push_back(argument);
  }
  const char* name = function == Kind::Minimum ? "min(" : function == Kind::Maximum ? "max(" : "broadcast(";
  std::string spelling =
      function == Kind::Floor ? concat("floor((", parts[0], ")/", parts[1], ')') : concat(name, join(parts, ","), ')');
  if (spelling.size() > kMaxAtomLength) return unknown();
  return of({std::make_shared<const Atom>(Atom{function, std::move(spelling), std::move(arguments)})});
}

const Dim::Atom* Dim::asAtom(Kind kind) const {
  if (isStatic() || constant_ != 0 || terms_->size() != 1) return nullptr;
  const auto& [coefficient, factors] = terms_->front();
  return coefficient == 1 && factors.size() == 1 && factors[0].atom->kind == kind ? factors[0].atom.get() : nullptr;
}

std::string Dim::spelling() const {
  if (isUnknown()) return "?";
  if (isStatic()) return concat(constant_);
  std::string out;
  for (const auto& [coefficient, factors] : allTerms()) {
    if (!out.empty() && coefficient > 0) out += '+';
    if (factors.empty()) {
      appendText(out, coefficient);
    } else if (coefficient != 1) {
      out += coefficient == -1 ? "-" : concat(coefficient, '*');
    }
    for (const Factor& factor : factors) out += concat(&factor == factors.data() ? "" : "*", factor.atom->spelling);
  }
  return out;
}

void appendText(std::string& out, const Dim& dim) {
  std::string text = dim.spelling();
  std::erase(text, '"');
  out += text;
}

void appendText(std::string& out, const Dims& dims) { out += concat('[', join(dims, ","), ']'); }

}  // namespace netfold
