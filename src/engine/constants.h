#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/datum.h"
#include "ir/node.h"
#include "kernels/float_buffer.h"

namespace nnferry::engine {

// The values of the main graph that are the same in every run.
class Constants {
 public:
  void set(const Value* value, Datum datum) { data_[value] = std::move(datum); }
  void erase(const Value* value) { data_.erase(value); }

  // Null unless the value is constant.
  const Datum* find(const Value* value) const;
  // Null unless it is also a float tensor with elements, which is all that tuned kernels take.
  const Tensor* find_floats(const Value* value) const;

 private:
  std::unordered_map<const Value*, Datum> data_;
};

// Null unless the datum is a float tensor with elements.
const Tensor* floats_in(const Datum& datum);

// The facts of a node's inputs, in the form that Operands and inference take. Only constants start as known.
class InputFacts {
 public:
  InputFacts(const Node& node, const Constants& constants);
  InputFacts(const InputFacts&) = delete;
  InputFacts& operator=(const InputFacts&) = delete;

  void set(size_t position, Fact fact) { facts_[position] = std::move(fact); }
  std::span<const Fact* const> all() const { return present_; }

 private:
  std::vector<Fact> facts_;
  std::vector<const Fact*> present_;
};

// Numbers as a kernel reads them, shared by all plans that use them.
using Weights = std::shared_ptr<const kernels::FloatBuffer>;

// `values` as `count` weights; a single value is repeated. Null if there are no values.
Weights weights_of(std::span<const double> values, int64_t count);

}  // namespace nnferry::engine
