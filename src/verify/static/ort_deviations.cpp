// The known deviations of ONNX Runtime from the standard. docs/operator-notes.md describes each for users.
// Differences that show only on NaN or infinite inputs, or in the last digits, are left out.
#include "verify/static/ort_deviations.h"

#include <algorithm>
#include <set>
#include <string>

#include "analysis/signs.h"
#include "ops/core/node_operands.h"

namespace nnferry {
namespace {

bool may_equal(const Dim& size, int64_t number) { return equal(size, number) != Truth::kNo; }
bool may_exceed(const Dim& size, const Dim& limit) { return less(limit, size) != Truth::kNo; }
bool is_above_one(int64_t number) { return number > 1; }

const Shape& output_shape(const Operands& op) {
  const Value* output = op.node().output();
  if (output == nullptr || output->fact.rank() != op.rank(0)) throw NotKnown{};
  return *output->fact.shape;
}

bool takes_negative_index(const Operands& op) {
  return op.version() < 11 && !is_never_negative(op.node().input(0));
}

bool slices_back_to_largest_integer(const Operands& op) {
  const Ints steps = op.integers("steps");
  const std::vector<Dim> ends = op.dims("ends");
  for (size_t i = 0; i < std::min(steps.size(), ends.size()); ++i) {
    if (steps[i] < 0 && (ends[i] == INT64_MAX || ends[i] == INT32_MAX)) return true;
  }
  return false;
}

bool takes_scalar(const Operands& op) { return op.rank(0) == 0; }

bool pads_to_same_size(const Operands& op) { return op.text("auto_pad", "").starts_with("SAME"); }

bool pads_for_dilated_window(const Operands& op) {
  const Ints dilations = op.integers("dilations");
  const Ints kernel = op.integers("kernel_shape");
  for (size_t axis = 0; axis < std::min(dilations.size(), kernel.size()); ++axis) {
    if (dilations[axis] > 1 && kernel[axis] > 1) return pads_to_same_size(op);
  }
  return false;
}

// Whether the windows leave the last elements of an axis unread. ONNX Runtime splits those between both ends,
// which shifts the windows.
bool leaves_elements_over(const Operands& op) {
  if (!pads_to_same_size(op)) return false;
  const Ints strides = op.integers("strides");
  const Shape kernel = op.has("kernel_shape")
                           ? shape_of(op.integers("kernel_shape"))
                           : part_of(op.shape(op.node().is("QLinearConv") ? 3 : 1), 2, op.rank(0));
  // It rounds the shift down, and more so for SAME_LOWER and for convolutions, so a few spare elements do no
  // harm.
  const bool is_pool = op.node().op_type.ends_with("Pool");
  const int64_t harmless = (is_pool ? 1 : 2) + (op.text("auto_pad") == "SAME_LOWER" ? 1 : 0);
  for (size_t axis = 0; axis < std::min(strides.size(), kernel.size()); ++axis) {
    const Dim& size = op.shape(0, std::ssize(kernel) + 2)[axis + 2];
    const Dim last_stretch = size.is_constant() ? floor_mod(size - 1, strides[axis]) + 1 : strides[axis];
    if (less(harmless, last_stretch - kernel[axis]) == Truth::kYes) return true;
  }
  return false;
}

bool scales_to_same_size(const Operands& op) {
  const std::vector<double> scales = op.reals("scales");
  return std::ranges::any_of(scales, [](double scale) { return scale != 1; }) &&
         output_shape(op) == op.shape(0);
}

bool crops_to_same_size(const Operands& op) {
  if (op.text("coordinate_transformation_mode", "") != "tf_crop_and_resize") return false;
  const Ints axes = op.has("axes") ? normalize_axes(op.integers("axes"), op.rank(0)) : iota(op.rank(0));
  const std::vector<double> roi = op.run_time("roi") ? std::vector<double>{} : op.reals("roi");
  for (size_t i = 0; i < axes.size(); ++i) {
    // If the region is known only at run time, assume that it crops the last two axes, as for images.
    const bool crops =
        roi.size() == 2 * axes.size() ? roi[i] != 0 || roi[axes.size() + i] != 1 : axes[i] >= op.rank(0) - 2;
    if (crops && equal(output_shape(op)[axes[i]], op.shape(0)[axes[i]]) != Truth::kNo) return true;
  }
  return false;
}

bool keeps_ratio_along_negative_axes(const Operands& op) {
  return op.text("keep_aspect_ratio_policy", "stretch") != "stretch" &&
         std::ranges::any_of(op.integers("axes"), [](int64_t axis) { return axis < 0; });
}

bool dilates_other_than_images(const Operands& op) {
  const Ints dilations = op.integers("dilations");
  return dilations.size() != 2 && std::ranges::any_of(dilations, is_above_one);
}

bool has_spare_bins(const Operands& op) {
  if (!op.flag("inverse") || !op.flag("onesided") || !op.has("dft_length")) return false;
  const Dim& bins = op.shape(0)[normalize_axis(op.integer("axis", -2), op.rank(0))];
  return less(floor_div(op.dim("dft_length"), 2) + 1, bins) == Truth::kYes;
}

bool divides_by_deviation(const Operands& op) {
  return op.version() < 29 && op.flag("normalize_variance", true);
}

bool hides_keys_from_lone_query(const Operands& op) {
  constexpr size_t kPastKey = 4;
  if (!op.flag("is_causal") || !op.has_input(kPastKey)) return false;
  const Dim& queries = op.shape(0)[normalize_axis(-2, op.rank(0))];
  const Dim& keys = op.shape(1)[normalize_axis(-2, op.rank(1))];
  return may_equal(queries, 1) && may_exceed(keys, 1) && queries.text() != keys.text();
}

bool shows_hidden_scores(const Operands& op) {
  constexpr size_t kMask = 3;
  const bool hides = op.flag("is_causal") || (op.has_input(kMask) && op.dtype(kMask) == DType::kBool);
  return op.wants(3) && op.integer("qk_matmul_output_mode") == 2 && hides;
}

bool has_window_over_padding(const Operands& op) {
  return op.integer("local_window_size", -1) > 0 && may_exceed(op.shape(0, 3)[1], 1);
}

bool takes_softmax_or_logistic(const Operands& op) {
  return op.integer("post_transform") == 1 || op.integer("post_transform") == 2;
}

bool has_two_labels(const Operands& op, std::string_view integer_labels) {
  return op.integers(integer_labels).size() + op.texts("classlabels_strings").size() == 2;
}

std::set<int64_t> weighted_classes(const Operands& op) {
  const Ints classes = op.integers("class_ids");
  return {classes.begin(), classes.end()};
}

bool weighs_both_of_two_classes(const Operands& op) {
  return has_two_labels(op, "classlabels_int64s") && weighted_classes(op).size() == 2;
}

bool has_base_for_second_class(const Operands& op) {
  return has_two_labels(op, "classlabels_int64s") && weighted_classes(op) == std::set<int64_t>{1} &&
         (op.has("base_values") || op.has("base_values_as_tensor"));
}

bool has_two_classes_and_no_vectors(const Operands& op) {
  return has_two_labels(op, "classlabels_ints") && op.reals("support_vectors").empty();
}

using enum OrtDeviation::Differs;

constexpr OrtDeviation kForms[] = {
    {"OneHot", takes_negative_index,
     "counts a negative index from the end before opset 11, where the standard turns nothing on"},
    {"Slice", slices_back_to_largest_integer,
     "slices backwards to the start where the end is the largest integer", kShape},
    {"NonZero", takes_scalar, "gives one row for a scalar, where the standard gives none", kShape},
    {"AveragePool LpPool MaxPool", pads_for_dilated_window,
     "ignores the dilations when it pads to the same size", kShape},
    {"AveragePool Conv ConvInteger LpPool MaxPool QLinearConv", leaves_elements_over,
     "shifts the windows of 'auto_pad' where the stride exceeds the kernel"},
    {"Resize Upsample", scales_to_same_size, "copies the input where the scales change no size"},
    {"Resize", crops_to_same_size, "does not crop an axis that keeps its size"},
    {"Resize", keeps_ratio_along_negative_axes,
     "copies the input where the aspect ratio is kept along negative axes", kShape},
    {"Col2Im", dilates_other_than_images, "misplaces dilated blocks in 1 or 3 dimensions"},
    {"DFT", has_spare_bins, "does not drop the bins beyond those that 'dft_length' needs"},
    {"MeanVarianceNormalization", divides_by_deviation,
     "adds no epsilon to the deviation, and gives NaN for a constant input"},
    {"Attention", hides_keys_from_lone_query, "lets a lone causal query see every new key"},
    {"Attention", shows_hidden_scores, "shows a hidden score as the lowest float, not as minus infinity"},
    {"com.microsoft.GroupQueryAttention", has_window_over_padding,
     "gives other outputs for the padding of a prompt under a window"},
    {"com.microsoft.MatMulBnb4", [](const Operands& op) { return !op.flag("transB"); },
     "ignores 'transB' on a CPU"},
    {"com.microsoft.nchwc.ReorderOutput", [](const Operands&) { return true; },
     "lays out channels in blocks that depend on the processor, and nnferry has assumed this one's"},
    {"ai.onnx.ml.TreeEnsemble", takes_softmax_or_logistic, "swaps softmax and logistic"},
    {"ai.onnx.ml.TreeEnsembleClassifier", weighs_both_of_two_classes,
     "chooses between two classes by the sign of the second score"},
    {"ai.onnx.ml.TreeEnsembleClassifier", has_base_for_second_class,
     "drops or mixes the base values of two classes"},
    {"ai.onnx.ml.SVMClassifier", has_two_classes_and_no_vectors,
     "may name the second of two classes though the first scores higher"},
};

bool lists(const OrtDeviation& form, const std::string& name) {
  return form.operators.find(name) != std::string_view::npos &&
         fmt::format(" {} ", form.operators).find(" " + name + " ") != std::string::npos;
}

bool has_form(const Node& node, const OrtDeviation& form) {
  try {
    return form.applies(NodeOperands(node));
  } catch (const NotKnown&) {
    return false;
  } catch (const Error&) {
    return false;  // a faulty node, which inference reports
  }
}

}  // namespace

const OrtDeviation* ort_deviation_of(const Node& node) {
  if (node.schema == nullptr || node.input(0) == nullptr) return nullptr;
  const std::string name =
      node.schema->domain.empty() ? node.op_type : fmt::format("{}.{}", node.schema->domain, node.op_type);
  for (const OrtDeviation& form : kForms) {
    if (lists(form, name) && has_form(node, form)) return &form;
  }
  return nullptr;
}

}  // namespace nnferry
