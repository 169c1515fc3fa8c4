#pragma once

#include <optional>

#include "engine/bind/stage_builder.h"
#include "ops/nn/conv.h"
#include "runtime/steps/quant/integer_product.h"

// What the lowerings of integer convolutions and matrix products share.
namespace nnferry::engine {

// Constants of the model. The last two may be null.
struct StoredIntegers {
  const Value* weights;
  bool filters_first;                  // [filters, channels, taps...], or else [channels, filters]
  const Value* zero_points = nullptr;  // one, or one for each filter
  const Value* bias = nullptr;         // int32, likewise
};

// Constant int8 or uint8 weights, which are packed when a step first reads them.
class IntegerLayer {
 public:
  // Without `conv`, the weights are a matrix.
  static OrDecline<IntegerLayer> of(const StoredIntegers& stored, const std::optional<Conv>& conv,
                                    const Constants& constants);

  const kernels::IntegerFilters& filters() const { return filters_; }
  const LazyWeights& packed() const { return packed_; }

  // A step that multiplies `x` by the weights and gives the int32 sums. The caller may set its other reads
  // and its result, and then passes it to `add_integer_step`.
  OrDecline<runtime::Step> step(StageBuilder& stage, const Value* x) const;
  Layout layout() const { return window_ ? Layout::kChannelsLast : Layout::kPlain; }

 private:
  kernels::IntegerFilters filters_;
  std::optional<Window> window_;
  LazyWeights packed_;
};

// The same for a batch of products whose right factor `b` is computed in the run.
OrDecline<runtime::Step> integer_batch_step(StageBuilder& stage, const Value* a, const Value* b,
                                            const Value* b_zero_point);

// Makes the step read a parameter with one value, or with one for each filter. A null value is left out.
void set_parameter(StageBuilder& stage, runtime::Step& step, runtime::MultiplyIntegers::Read which,
                   const Value* value);
// Makes the step write the bytes of the operation's result.
void quantize_results(StageBuilder& stage, runtime::Step& step, const Value* scale, const Value* zero_point);
// Adds the step, which writes the operation's result.
void add_integer_step(StageBuilder& stage, runtime::Step step, Layout layout);

// `sole_writer`, if that is an integer product with this result.
runtime::Step* integer_writer(StageBuilder& stage, const Value* x, kernels::IntegerProduct::Result result);

// Declines unless the value is null, or is a constant with one value or a vector of `count`.
std::optional<Decline> check_per_filter(const Value* value, const Constants& constants, int64_t count);
// Declines if a sum of `depth` products might not fit an int32.
std::optional<Decline> check_sum_fits(int64_t depth);

}  // namespace nnferry::engine
