#pragma once

// Converts between the public types in nnferry::v1 and the internal ones of the same names in nnferry.

#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/failure.h"
#include "base/tensors/datum.h"
#include "ir/model.h"
#include "nnferry/nnferry.h"

namespace nnferry::v1 {

struct Tensor::State {
  nnferry::Tensor tensor;
};

struct Model::State {
  std::shared_ptr<const nnferry::Model> model;
  std::vector<std::string> notes;
  bool is_translation = false;
};

struct Access {
  static const nnferry::Tensor& inner(const Tensor& tensor) { return state_of(tensor).tensor; }
  static const Model::State& inner(const Model& model) { return state_of(model); }
  static Tensor wrap(nnferry::Tensor tensor) {
    return Tensor(std::make_shared<const Tensor::State>(Tensor::State{std::move(tensor)}));
  }
  static Model wrap(Model::State state) {
    return Model(std::make_shared<const Model::State>(std::move(state)));
  }

 private:
  template <class Handle>
  static const typename Handle::State& state_of(const Handle& handle) {
    if (!handle.state_) throw Error(ErrorKind::kBadInput, "a tensor or model is used after a move", {});
    return *handle.state_;
  }
};

Problem to_public(const nnferry::Problem& problem);
std::vector<Problem> to_public(const std::vector<nnferry::Problem>& problems);
DType to_inner(ElementType type);
Feeds to_inner(const Tensors& tensors);

// Runs `work`, and translates any internal exception into the public Error.
template <class Work>
decltype(auto) guarded(const Work& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    const nnferry::Error error = current_error();
    throw Error(static_cast<ErrorKind>(error.kind()), error.what(), to_public(error.problems()));
  }
}

}  // namespace nnferry::v1
