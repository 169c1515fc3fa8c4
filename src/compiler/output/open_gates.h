#pragma once

#include <set>

#include "kernels/attention/attention.h"
#include "kernels/image/pooling.h"
#include "kernels/integer/integer_product.h"
#include "kernels/movement/rearrange.h"
#include "kernels/simd/gates.h"
#include "runtime/plan.h"
#include "runtime/steps/conv/convolution.h"
#include "runtime/steps/conv/image_convolution.h"
#include "runtime/steps/gemm/compact.h"

namespace nnferry::compiler {

// The gates that a plan may pass, on any input and with any number of threads. It must see every struct and
// field of the plan.
class OpenGates {
 public:
  bool contains(kernels::LinkGate gate) const { return gates_.contains(gate); }

  void add(const auto& /*other*/) {}
  void add(kernels::VectorSet vectors);
  void add(kernels::Activation::Kind activation);
  void add(kernels::Pooling pooling);
  void add(const kernels::Rearrangement& rearrangement);
  void add(const kernels::PackedLayout& layout);
  void add(const kernels::Convolution& convolution);
  void add(const kernels::Attention& attention);
  void add(const kernels::IntegerProduct& product);
  void add(const runtime::MultiplyPacked& packed);
  void add(const runtime::MultiplyCompact& compact);
  void add(const runtime::Step& step);

 private:
  void open_if(bool is_needed, kernels::LinkGate gate);
  void open_for_pixels(int64_t pixels);

  std::set<kernels::LinkGate> gates_;
};

}  // namespace nnferry::compiler
