#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/tensors/tensor.h"
#include "runtime/plan.h"

namespace nnferry::compiler {

// The constants of all variants of a model. Equal bytes are kept once.
class ConstantStore {
 public:
  // A slot whose index is the constant's number. `owner` keeps the bytes alive.
  runtime::Slot add(std::string_view bytes, std::shared_ptr<const void> owner);
  runtime::Slot add(const Tensor& tensor);

  std::string_view bytes(int64_t number) const { return contents_[number]; }

 private:
  std::vector<std::string_view> contents_;
  std::vector<std::shared_ptr<const void>> owners_;
  std::unordered_map<std::string_view, int64_t> numbers_;
};

}  // namespace nnferry::compiler
