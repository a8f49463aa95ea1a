#include "ir/sources.h"

#include <string_view>
#include <unordered_set>

namespace netfold {

/// A leaf with a name, or two subtrees. Subtrees are shared, and the tree can be as deep as the model is long.
struct Sources::Tree {
  std::string name;
  std::shared_ptr<Tree> left;
  std::shared_ptr<Tree> right;
  const Tree* firstLeaf = this;

  ~Tree() {
    release(std::move(left));
    release(std::move(right));
  }

  /// Recursion would overflow the stack, and a list of what is pending could fail for want of memory. So this rotates
  /// left subtrees to the right, and frees the chain that they then form.
  static void release(std::shared_ptr<Tree> tree) {
    while (tree.use_count() == 1) {
      std::shared_ptr<Tree> next = std::move(tree->left);
      if (next.use_count() == 1) {
        tree->left = std::move(next->right);
        next->right = std::move(tree);
      } else {
        next = std::move(tree->right);
      }
      tree = std::move(next);
    }
  }
};

Sources::Sources(std::string name) {
  if (name.empty()) return;
  root_ = std::make_shared<Tree>();
  root_->name = std::move(name);
}

Sources::Sources(const std::vector<std::string>& names) {
  for (const std::string& name : names) merge(Sources(name));
}

void Sources::merge(const Sources& other) {
  if (other.empty() || other.root_ == root_) return;
  if (empty()) {
    root_ = other.root_;
    return;
  }
  auto both = std::make_shared<Tree>();
  both->firstLeaf = root_->firstLeaf;
  both->right = other.root_;
  both->left = std::move(root_);
  root_ = std::move(both);
}

std::string Sources::first() const { return empty() ? std::string() : root_->firstLeaf->name; }

std::vector<std::string> Sources::names() const {
  if (empty()) return {};
  if (root_->left == nullptr) return {root_->name};
  std::vector<std::string> names;
  std::unordered_set<const Tree*> visited;
  std::unordered_set<std::string_view> listed;
  std::vector<const Tree*> pending{root_.get()};
  while (!pending.empty()) {
    const Tree* tree = pending.back();
    pending.pop_back();
    if (!visited.insert(tree).second) continue;
    if (tree->left != nullptr) {
      pending.push_back(tree->right.get());
      pending.push_back(tree->left.get());
    } else if (listed.insert(tree->name).second) {
      names.push_back(tree->name);
    }
  }
  return names;
}

}  // namespace netfold
