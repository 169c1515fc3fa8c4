#include "compiler/plan/constant_store.h"

#include <utility>

namespace nnferry::compiler {

runtime::Slot ConstantStore::add(std::string_view bytes, std::shared_ptr<const void> owner) {
  const auto [entry, is_new] = numbers_.try_emplace(bytes, std::ssize(contents_));
  if (is_new) {
    contents_.push_back(bytes);
    owners_.push_back(std::move(owner));
  }
  return {runtime::Slot::Space::kConstant, entry->second};
}

runtime::Slot ConstantStore::add(const Tensor& tensor) {
  return add(tensor.bytes(), std::make_shared<const Tensor>(tensor));
}

}  // namespace nnferry::compiler
