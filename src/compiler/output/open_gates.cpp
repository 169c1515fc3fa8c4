#include "compiler/output/open_gates.h"

namespace nnferry::compiler {

using kernels::LinkGate;

void OpenGates::open_if(bool is_needed, LinkGate gate) {
  if (is_needed) gates_.insert(gate);
}

// From 20 pixels on, tiles have five or six. This leaves room for cutting them among threads.
void OpenGates::open_for_pixels(int64_t pixels) { open_if(pixels > 1 && pixels < 80, LinkGate::kShortTiles); }

void OpenGates::add(kernels::VectorSet vectors) { gates_.insert(static_cast<LinkGate>(vectors)); }

void OpenGates::add(kernels::Activation::Kind activation) {
  open_if(activation == kernels::Activation::Kind::kLeaky, LinkGate::kLeaky);
  open_if(activation > kernels::Activation::Kind::kLeaky, LinkGate::kCurves);
}

void OpenGates::add(kernels::Pooling pooling) {
  open_if(pooling != kernels::Pooling::kMax, LinkGate::kAveraging);
}

void OpenGates::add(const kernels::Rearrangement& rearrangement) {
  open_if(rearrangement.width() != 4, LinkGate::kOtherWidths);
}

void OpenGates::add(const kernels::PackedLayout& layout) {
  open_if(layout.by_filter, LinkGate::kFewFilters);
  open_if(layout.has_wide_tiles(), LinkGate::kWideTiles);
}

void OpenGates::add(const kernels::Convolution& convolution) {
  open_if(convolution.in_bfloat16, LinkGate::kBfloat16);
  open_if(convolution.is_depthwise, LinkGate::kFewFilters);
  open_for_pixels(convolution.window.output_pixels());
}

void OpenGates::add(const kernels::Attention& attention) {
  open_if(attention.in_bfloat16, LinkGate::kBfloat16);
}

void OpenGates::add(const kernels::IntegerProduct& product) {
  open_if(product.uses_winograd(), LinkGate::kIntegerWinograd);
  open_for_pixels(product.window.output_pixels());
}

void OpenGates::add(const runtime::MultiplyPacked& packed) {
  open_if(packed.in_bfloat16, LinkGate::kBfloat16);
  open_for_pixels(packed.rows);
}

void OpenGates::add(const runtime::MultiplyCompact& compact) {
  gates_.insert(LinkGate::kWideTiles);
  open_if(compact.product.in_bfloat16, LinkGate::kBfloat16);
  open_for_pixels(compact.product.rows);
}

void OpenGates::add(const runtime::Step& step) {
  open_if(step.kernel.is<runtime::PackFilters>(), LinkGate::kPacking);
  if (const auto* image = step.kernel.as<runtime::ConvolveImage>()) {
    open_if(image->winograd_side != 0, LinkGate::kWinograd);
    open_if(!step.reads[runtime::ConvolveImage::kPacked], LinkGate::kPacking);
  }
}

}  // namespace nnferry::compiler
