#include "rewrite/rewriter.h"

#include <deque>
#include <unordered_set>

#include "base/error.h"
#include "ir/inference.h"

namespace netfold {

void Rewriter::startAt(Node* root, const std::vector<const Node*>& absorbed) {
  Sources merged;
  for (const Node* node : absorbed) merged.merge(node->sources);
  merged.merge(root->sources);
  setSources(std::move(merged));
  insertBefore(root);
}

void Rewriter::replace(Node* node, const Values& values) {
  invariant(values.size() == node->resultCount(), "every result has a replacement");
  std::vector<Node*> readers;
  for (size_t i = 0; i < values.size(); ++i) moveUses(node->result(i), values[i], readers);
  refresh(readers);
  eraseIfDead(node);
}

Node* Rewriter::replaceWith(Node* node, Op op, const Values& operands) {
  if (insertionPoint() != node || sources().empty()) startAt(node);
  Node* replacement = addNode(std::move(op), operands, node->encoding());
  replace(node, replacement->results());
  return replacement;
}

void Rewriter::replaceUses(Value* from, Value* to) {
  std::vector<Node*> readers;
  moveUses(from, to, readers);
  refresh(readers);
}

void Rewriter::redirect(Use use, Value* value) {
  const Value* previous = use.user == nullptr ? graph().outputs()[use.index] : use.user->operand(use.index);
  graph().redirect(use, value);
  ++changeCount_;
  touch(use.user);
  touch(previous->producer());
  if (use.user != nullptr) refresh({use.user});
  if (previous->producer() != nullptr) eraseIfDead(previous->producer());
}

void Rewriter::eraseIfDead(Node* node) {
  std::vector<Node*> pending{node};
  while (!pending.empty()) {
    Node* candidate = pending.back();
    pending.pop_back();
    if (candidate->isErased() || candidate->hasUses()) continue;
    if (candidate == insertionPoint()) {
      insertBefore(candidate->next());
      setSources({});
    }
    const Values operands = candidate->operands();
    graph().erase(candidate);
    ++changeCount_;
    for (const Value* operand : operands) {
      touch(operand->onlyUser());
      touch(operand->producer());
      if (operand->producer() != nullptr) pending.push_back(operand->producer());
    }
  }
}

void Rewriter::didInsert(Node* node) {
  ++changeCount_;
  touch(node);
}

void Rewriter::touch(Node* node) const {
  if (node != nullptr && onTouched) onTouched(node);
}

/// Collects the readers whose results may now be known better.
void Rewriter::moveUses(Value* from, Value* to, std::vector<Node*>& readers) {
  if (from == to) return;
  const bool isNew = to->uses().empty() && !to->isInput();
  if (isNew && to->name.empty()) to->name = from->name;
  const bool tellsTheSame = isIdentical(from->info(), to->info());
  for (const Use use : std::vector<Use>(from->uses().begin(), from->uses().end())) {
    if (use.user != nullptr && use.user == to->producer()) continue;
    graph().redirect(use, to);
    ++changeCount_;
    touch(use.user);
    if (use.user != nullptr && !tellsTheSame) readers.push_back(use.user);
  }
  touch(to->producer());
}

void Rewriter::refresh(const std::vector<Node*>& readers) {
  std::deque<Node*> queue;
  std::unordered_set<const Node*> queued;
  const auto enqueue = [&](Node* node) {
    if (node != nullptr && queued.insert(node).second) queue.push_back(node);
  };
  for (Node* reader : readers) enqueue(reader);
  for (; !queue.empty(); queue.pop_front()) {
    Node* node = queue.front();
    queued.erase(node);
    if (!Graph::inferTypes(node)) continue;
    for (const Value* result : node->results()) {
      for (const Use& use : result->uses()) {
        touch(use.user);
        enqueue(use.user);
      }
    }
  }
}

}  // namespace netfold
