// Tensors and sessions.

#include <algorithm>
#include <functional>

#include "api/io/run_files.h"
#include "base/text.h"
#include "engine/session.h"
#include "library/access.h"
#include "library/calls.h"
#include "verify/outputs/compare.h"

namespace nnferry::v1 {
namespace {

// Whether the output shares memory with an input, as after a Reshape. That memory may be borrowed from the
// caller.
bool lies_in(const nnferry::Tensor& output, const Feeds& inputs) {
  // A cache in spaced blocks is the engine's memory, and asking for its bytes would join them.
  if (output.dtype() == DType::kString || output.spaced()) return false;
  const char* start = output.bytes().data();
  return std::ranges::any_of(inputs, [&](const NamedDatum& input) {
    if (input.datum.dtype() == DType::kString || input.datum.tensor().spaced()) return false;
    const std::string_view bytes = input.datum.tensor().bytes();
    return !std::less()(start, bytes.data()) && std::less()(start, bytes.data() + bytes.size());
  });
}

}  // namespace

DType to_inner(ElementType type) { return dtype_from_code(static_cast<int64_t>(type)); }

Feeds to_inner(const Tensors& tensors) {
  Feeds feeds;
  for (const auto& [name, tensor] : tensors) feeds.push_back({name, Access::inner(tensor)});
  return feeds;
}

Tensor::Tensor(Shape shape, std::vector<std::string> strings)
    : Tensor(
          guarded([&] { return Access::wrap(nnferry::Tensor::from_strings(shape, std::move(strings))); })) {}

Tensor Tensor::borrow(ElementType type, Shape shape, std::span<const std::byte> elements) {
  const Bytes unowned = {.view = {reinterpret_cast<const char*>(elements.data()), elements.size()}};
  return guarded([&] { return Access::wrap(nnferry::Tensor::from_bytes(to_inner(type), shape, unowned)); });
}

Tensor Tensor::copy() const {
  if (type() == ElementType::kString) return *this;  // never borrowed
  return guarded([&] {
    const nnferry::Tensor& tensor = Access::inner(*this);
    const std::string_view elements = tensor.bytes();
    const Bytes owned = Bytes::adopt(std::vector<char>(elements.begin(), elements.end()));
    return Access::wrap(nnferry::Tensor::from_bytes(tensor.dtype(), tensor.shape(), owned));
  });
}

ElementType Tensor::type() const { return static_cast<ElementType>(Access::inner(*this).dtype()); }

const Shape& Tensor::shape() const { return Access::inner(*this).shape(); }

std::span<const std::byte> Tensor::bytes(ElementType expected) const {
  return guarded([&] {
    const nnferry::Tensor& tensor = Access::inner(*this);
    require(type() == expected, "a tensor of {} is read as {}", tensor.type_text(),
            name_of(to_inner(expected)));
    const std::string_view elements = tensor.bytes();
    return std::as_bytes(std::span(elements.data(), elements.size()));
  });
}

std::span<const std::string> Tensor::strings() const {
  return guarded([&] { return Access::inner(*this).strings(); });
}

Tensors load_tensors(const std::string& path) {
  return guarded([&] {
    const RunFile file(path);
    require(!file.arrays().empty(), "{} holds no arrays; name an .npz file", quote(path));
    Tensors tensors;
    for (const auto& [name, array] : file.arrays()) tensors.emplace(name, Access::wrap(array.tensor()));
    return tensors;
  });
}

struct Session::State {
  std::vector<Port> outputs;
  nnferry::Session engine;
};

Session::Session(const Model& model, int threads, std::int64_t max_memory)
    : Session(model, Precision::kFloat32, threads, max_memory) {}

Session::Session(const Model& model, Precision precision, int threads, std::int64_t max_memory)
    : state_(guarded([&] {
        const SessionOptions options{threads, max_memory, inner_precision(precision)};
        return std::make_shared<const State>(
            State{model.outputs(), nnferry::Session(Access::inner(model).model, options)});
      })) {}

Precision Session::precision() const {
  return guarded([&] {
    require(state_ != nullptr, "a session is used after a move");
    return public_precision(state_->engine.precision());
  });
}

Tensors Session::run(const Tensors& inputs) const {
  return guarded([&] {
    require(state_ != nullptr, "a session is used after a move");
    const Feeds feeds = to_inner(inputs);
    const std::vector<Datum> results = state_->engine.run(feeds);
    Tensors outputs;
    for (size_t position = 0; position < results.size(); ++position) {
      const Datum& result = results[position];
      const std::string& name = state_->outputs[position].name;
      const auto is_map = [](const Datum& item) { return item.kind() == Kind::kMap; };
      const bool is_zipped = result.kind() == Kind::kSequence && std::ranges::all_of(result.items(), is_map);
      if (result.kind() != Kind::kTensor && !is_zipped) {
        unsupported("output {} is no tensor but a {}; end the model before it with LoadOptions::outputs",
                    quote(name), result.type_text());
      }
      const nnferry::Tensor array = as_array(result);
      outputs.emplace(name, lies_in(array, feeds) ? Access::wrap(array).copy() : Access::wrap(array));
    }
    return outputs;
  });
}

}  // namespace nnferry::v1
