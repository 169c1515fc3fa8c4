// Pad, DepthToSpace and SpaceToDepth.

#include <cmath>

#include "opset/rules.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

void rename_paddings(Rewrite& r) {
  r.drop("paddings");
  r.set({"pads", r.integers("paddings")});
}

void pads_as_inputs(Rewrite& r) {
  r.attribute_to_input("pads");
  r.drop("value");
  const double value = r.real("value");
  if (r.text("mode") == "constant" && (value != 0 || std::signbit(value)))
    r.set_input("constant_value", r.input(0).like(value));
}

void pads_as_attributes(Rewrite& r) {
  r.input_to_attribute("pads");
  r.drop("constant_value");
  if (r.text("mode") != "constant" || !r.has("constant_value")) return;
  const double value = r.real("constant_value");
  if (!std::isnan(value) && Tensor::scalar(value).cast(DType::kFloat).item<double>() != value)
    unsupported("Pad takes its constant as a float at opset {}, which cannot hold {}", r.target().opset,
                value);
  r.set({"value", value});
}

void pads_for_every_axis(Rewrite& r) {
  if (!r.has("axes")) return;
  r.drop("axes");
  const int64_t rank = r.input(0).rank();
  const Ints axes = normalize_axes(r.integers("axes"), rank);
  const int64_t count = std::ssize(axes);
  Ints sources(2 * rank, 2 * count);  // the index of the zero that is appended below
  for (int64_t i = 0; i < count; ++i) {
    sources[axes[i]] = i;
    sources[rank + axes[i]] = count + i;
  }
  r.set_input("pads", take(size_list(r, {r.input("pads"), 0}), 0, r.term(r.ints(sources))));
}

void forbid_wrap(Rewrite& r) {
  if (r.text("mode") == "wrap") unsupported("Pad has no mode 'wrap' at opset {}", r.target().opset);
}

int64_t block_area(Rewrite& r) { return checked_multiply(r.integer("blocksize"), r.integer("blocksize")); }

void reorder_input_channels(Rewrite& r) {
  r.drop("mode");
  if (r.text("mode") == "CRD") r.set_inputs({transpose_channels(r.input(0), -1, block_area(r))});
}

void reorder_output_channels(Rewrite& r) {
  r.drop("mode");
  if (r.text("mode") == "CRD")
    r.replace_with({transpose_channels(r.term(r.stepped()[0]), block_area(r), -1)});
}

constexpr Step kImageLayoutSteps[] = {
    {"DepthToSpace", 11, nullptr, reorder_input_channels},
    retyped("DepthToSpace", 13),
    unchanged("DepthToSpace", 28),
    {"Pad", 2, rename_paddings},
    {"Pad", 11, pads_as_inputs, pads_as_attributes},
    retyped("Pad", 13),
    {"Pad", 18, nullptr, pads_for_every_axis},
    {"Pad", 19, nullptr, forbid_wrap},
    {"SpaceToDepth", 28, nullptr, reorder_output_channels},
};

}  // namespace

Steps image_layout_steps() { return kImageLayoutSteps; }

}  // namespace nnferry::opset
