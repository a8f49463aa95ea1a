// What an operator is. ops/define.h makes one, and ops/registry.cc lists them all.
#pragma once

#include <memory>

#include "ops/attributes.h"

namespace netfold {

class KernelContext;
class ShapeContext;

enum Trait : uint16_t {
  /// Each result element depends only on the operands' elements at its own position, after broadcasting.
  kElementwise = 1 << 0,
  kCommutative = 1 << 1,
  /// Result elements are copies of elements of operand 0 (of every operand, for Concat), so it works on stored bytes.
  kMovesData = 1 << 2,
  /// Moves data and keeps its order too: only the shape changes.
  kReshapes = 1 << 3,
  /// Sees float16 and quantized operands as stored, where other operators see the float32 that they stand for.
  kSeesStorage = 1 << 4,
  /// Owns regions, and has neither a shape rule nor a kernel.
  kControlFlow = 1 << 5,
  /// Gives other results each time it runs, so it is never folded, and never merged with its twin.
  kRandom = 1 << 6,
};

struct Arity {
  static constexpr size_t kAny = SIZE_MAX;
  size_t min;
  /// Only trailing operands are optional.
  size_t max = min;
};

struct OpDef {
  /// Saved in files: never changes, and nor does an attribute's name or default.
  std::string_view name;
  Arity operands;
  uint16_t traits;
  std::shared_ptr<void> (*makeAttrs)();
  void (*visitFields)(void* attrs, Fields& fields);
  void (*infer)(const void* attrs, ShapeContext& context);
  void (*run)(const void* attrs, KernelContext& context);
};

template <class Attrs>
struct OpKind;

/// An operator with its attributes. Immutable, and cheap to copy.
class Op {
 public:
  /// Attributes that are not given take their defaults. Throws for an unknown one or a wrong kind of value.
  Op(const OpDef& def, std::span<const Attribute> given);

  const OpDef& def() const { return *def_; }
  std::string_view name() const { return def_->name; }
  bool is(const OpDef& def) const { return def_ == &def; }
  bool has(Trait trait) const { return (def_->traits & trait) != 0; }

  /// The attributes as the struct of `kind`, which may be any operator that shares this one's struct.
  template <class Attrs>
  const Attrs& attrs(const OpKind<Attrs>& kind) const {
    checkSharesAttrsWith(kind);
    return *static_cast<const Attrs*>(attrs_.get());
  }
  const void* untypedAttrs() const { return attrs_.get(); }

  Attributes allAttributes() const;
  /// Those that differ from their defaults: what is printed and saved.
  Attributes attributes() const;
  /// A copy with some attributes replaced.
  Op with(const Attributes& changes) const;

  bool operator==(const Op& other) const;

 private:
  template <class Attrs>
  friend struct OpKind;
  Op(const OpDef& def, std::shared_ptr<void> attrs) : def_(&def), attrs_(std::move(attrs)) {}
  void checkSharesAttrsWith(const OpDef& other) const;

  const OpDef* def_;
  std::shared_ptr<void> attrs_;
};

/// A definition that knows its attribute struct: `ops::Softmax({.axis = 1})` is an Op.
template <class Attrs>
struct OpKind : OpDef {
  Op operator()(Attrs attrs = {}) const { return {*this, std::make_shared<Attrs>(std::move(attrs))}; }
};

}  // namespace netfold
