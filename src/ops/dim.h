#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace netfold {

/// A size, or an element of a small integer tensor: a number, an expression in named sizes, or unknown.
/// Named sizes are never negative. Arithmetic is exact, and gives up to unknown rather than overflow or grow large.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)
  /// Files give one name to sizes that differ, so each occurrence of a name is a size of its own.
  static Dim symbol(std::string_view name, uint32_t occurrence = 0);
  static Dim unknown();

  bool isStatic() const { return terms_ == nullptr; }
  bool isUnknown() const { return terms_ != nullptr && terms_->empty(); }
  /// Only of a static one.
  int64_t value() const;
  /// The name, if this is a named size and nothing more.
  std::optional<std::string> symbolName() const;
  /// Which size of its name this is. Zero for anything but a named size.
  uint32_t occurrence() const;
  /// What this would be if sizes of one name were equal. That is how users know it, but nothing may rely on it.
  Dim asDeclared() const;

  /// Whether the two are equal in every run. As with NaN, an unknown equals nothing, not even itself.
  bool operator==(const Dim& other) const { return !isUnknown() && isIdenticalTo(other); }
  /// Whether the two differ in every run. `!=` only says that they might.
  bool neverEquals(const Dim& other) const;
  /// Whether this is at least `bound` in every run.
  bool isAtLeast(int64_t bound) const;
  /// Whether `other` is zero in every run in which this is.
  bool isZeroOnlyWith(const Dim& other) const;
  /// Spelled alike, unknown included.
  bool isIdenticalTo(const Dim& other) const;

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }
  /// Unknown if the divisor is zero, or symbolic and not a factor of the dividend.
  friend Dim floorDiv(const Dim& dividend, const Dim& divisor);
  friend Dim ceilDiv(const Dim& dividend, int64_t divisor) { return floorDiv(dividend + (divisor - 1), divisor); }
  friend Dim minimum(const Dim& a, const Dim& b);
  friend Dim maximum(const Dim& a, const Dim& b);
  /// The size that two broadcast to. Throws ErrorCode::InvalidModel if both are static and do not fit.
  friend Dim broadcast(const Dim& a, const Dim& b);

  /// Spelled "4", "batch", "batch'1" for a later occurrence, "2*floor((h+1)/2)" or "?".
  friend void appendText(std::string& out, const Dim& dim);

 private:
  enum class Kind : uint8_t { Symbol, Floor, Minimum, Maximum, Broadcast };
  /// A named size, or a function of sizes that arithmetic cannot look into. It is never negative.
  struct Atom;
  /// Compares by the atom's spelling.
  struct Factor {
    std::shared_ptr<const Atom> atom;
    bool operator==(const Factor& other) const;
    std::strong_ordering operator<=>(const Factor& other) const;
  };
  struct Term {
    int64_t coefficient;
    /// Sorted.
    std::vector<Factor> factors;
    bool operator==(const Term&) const = default;
  };
  using Terms = std::vector<Term>;

  static Dim sumOf(Terms terms);
  static Dim of(const Factor& factor);
  static Dim call(Kind function, std::vector<Dim> arguments);
  /// Null unless this is one atom of that kind and nothing more.
  const Atom* asAtom(Kind kind) const;
  Terms allTerms() const;
  std::string spelling() const;

  int64_t constant_;
  /// Null when static, empty when unknown.
  std::shared_ptr<const Terms> terms_;
};

using Dims = std::vector<Dim>;

/// Spelled "[batch,3,?]".
void appendText(std::string& out, const Dims& dims);

}  // namespace netfold
