// TorchScript's code: a small part of Python, as PyTorch prints it from a graph.
#pragma once

#include "torch/values/heap.h"

namespace netfold::torch {

struct Syntax {
  enum class Kind : uint8_t {
    Literal,    ///< `value`.
    Name,       ///< `text`.
    Global,     ///< `text` has dots, and starts with torch, ops, __torch__ or CONSTANTS.
    Attribute,  ///< (object), and `text`.
    Subscript,  ///< (container, keys...).
    Call,       ///< (function, arguments...).
    Keyword,    ///< (value), and `text`.
    List,       ///< (items...). Also a tuple.
    Dict,       ///< (key, value, key, value...).

    Block,      ///< (statements...).
    Assign,     ///< (target, value).
    Return,     ///< (value).
    If,         ///< (condition, block, block).
    For,        ///< (count, block), and the index in `text`.
    While,      ///< (condition, block).
    With,       ///< (block). The contexts that a model enters only switch gradients and profiling.
    Parameter,  ///< (type, default?), and `text`.
    Function,   ///< (parameters..., block), and `text`.
    Class,      ///< (block), and `text`. `value` is the name of its base.
  };

  Kind kind;
  std::string_view text;
  std::vector<Syntax> children;
  Datum value;

  const Syntax& operator[](size_t index) const { return children[index]; }
};

/// A block of classes and functions. It views the code, and strings in the heap.
Syntax parseScript(std::string_view file, std::string_view code, Heap& heap);

}  // namespace netfold::torch
