#include "opset/shared/axis_resize.h"

#include <algorithm>
#include <cmath>

namespace nnferry::opset {
namespace {

std::optional<float> ratio_of(const Dim& from, const Dim& to) {
  constexpr int64_t kMaxFactor = 64;
  if (from == to) return 1;
  if (from.is_constant() && to.is_constant())
    return static_cast<float>(*to.constant()) / static_cast<float>(*from.constant());
  for (int64_t factor = 2; factor <= kMaxFactor; ++factor) {
    if (to == from * factor) return static_cast<float>(factor);
  }
  return std::nullopt;
}

// The common scale of all axes if `keep_aspect_ratio_policy` asks for one.
std::optional<float> common_scale(Rewrite& r, const Ints& axes) {
  const std::string policy = r.text("keep_aspect_ratio_policy", "stretch");
  if (policy == "stretch" || !resizes_by_sizes(r)) return std::nullopt;
  const Ints sizes = r.integers("sizes");
  std::vector<float> ratios;
  for (size_t i = 0; i < axes.size(); ++i)
    ratios.push_back(*ratio_of(r.input(0).fixed_size(axes[i]), sizes.at(i)));
  return policy == "not_larger" ? std::ranges::min(ratios) : std::ranges::max(ratios);
}

}  // namespace

bool resizes_by_sizes(Rewrite& r) {
  if (r.is_known("scales") && !r.reals("scales").empty()) return false;
  const std::optional<Term> sizes = r.optional_input("sizes");
  return sizes && sizes->fact().sizes() != Ints{0};
}

Ints resized_axes(Rewrite& r) {
  const Ints axes = normalize_axes(r.integers("axes"), r.input(0).rank());
  return axes.empty() ? iota(r.input(0).rank()) : axes;
}

std::vector<AxisResize> axis_resizes(Rewrite& r) {
  const Ints axes = resized_axes(r);
  const std::optional<float> common = common_scale(r, axes);
  const bool crops = r.text("coordinate_transformation_mode") == "tf_crop_and_resize";
  std::vector<AxisResize> resizes;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    AxisResize along = {axes[i], i, r.input(0).dim(axes[i]), r.dim(r.node().output(0), axes[i]), common};
    if (!resizes_by_sizes(r)) {
      if (r.is_known("scales")) along.scale = static_cast<float>(r.reals("scales").at(i));
    } else if (!common) {
      along.scale = ratio_of(along.from, along.to);
    }
    if (crops) {
      along.crop_start = static_cast<float>(r.reals("roi").at(i));
      along.crop_end = static_cast<float>(r.reals("roi").at(axes.size() + i));
    }
    if (along.scale != 1 || along.crop_start != 0 || along.crop_end != 1) resizes.push_back(along);
  }
  return resizes;
}

}  // namespace nnferry::opset
