#include "lossy/quantize/scheme.h"

#include <algorithm>

#include "base/options.h"
#include "base/text.h"

namespace nnferry::lossy::quant {
namespace {

constexpr int kFirstOpsetWithScalesPerAxis = 13;
constexpr int kFirstOpsetWithBlocks = 21;

bool allows_type(const target::Form& form, DType dtype) {
  const auto types = form.types.find("");
  return types == form.types.end() || std::ranges::count(types->second, dtype) > 0;
}

void fit_to_form(Scheme& scheme, const target::Form& dequantize) {
  const auto zero_points = dequantize.values.find("x_zero_point");
  scheme.is_symmetric = zero_points != dequantize.values.end() && !zero_points->second.contains(1);
  if (scheme.is_symmetric || !allows_type(dequantize, DType::kUint8)) scheme.activation_type = DType::kInt8;
  scheme.has_integer_bias = allows_type(dequantize, DType::kInt32);
}

[[noreturn]] void refuse_target(const target::Profile& profile, std::string_view what, Remedy remedy) {
  throw Error(ErrorKind::kUnsupported, fmt::format("{} {}", printable(profile.name), what), std::move(remedy),
              Code::kNotLegal);
}

}  // namespace

int Scheme::least_opset() const {
  return quantizes_activations() ? kFirstOpsetWithScalesPerAxis : kFirstOpsetWithBlocks;
}

std::string Scheme::text() const {
  if (!quantizes_activations())
    return fmt::format("int{} weights in blocks of {}, float activations", weight_bits, block_size);
  return fmt::format("int8 weights per channel, {}{} activations", is_symmetric ? "symmetric " : "",
                     name_of(activation_type));
}

Scheme choose_scheme(std::string_view weights, const target::Profile* profile) {
  require(weights.empty() || weights == "int8" || weights == "int4",
          "weights cannot be quantized to {}; give {} int8 or int4", quote(weights), Option::kWeights);
  Scheme scheme;
  if (weights == "int4") scheme = {.weight_bits = 4, .block_size = 32, .limits_pairs = false};
  if (weights == "int8") scheme = {.block_size = 64, .limits_pairs = false};
  if (profile == nullptr) return scheme;

  const std::vector<target::Form>& forms = target::forms_of(*profile, "", "DequantizeLinear");
  const auto has_scale_per_channel = [](const target::Form& form) {
    return !form.ranks.contains("x_scale") || form.ranks.at("x_scale").contains(1);
  };
  const auto form = std::ranges::find_if(forms, has_scale_per_channel);
  if (form == forms.end() || !profile->opsets.contains("") ||
      profile->opsets.at("").last < kFirstOpsetWithScalesPerAxis) {
    refuse_target(
        *profile, "does not load ONNX models that are quantized per channel",
        advise("write a float model with convert and {}, and quantize that with the runtime's own tool",
               Option::kTarget, profile->name));
  }
  if (profile->opsets.at("").last < scheme.least_opset()) {
    refuse_target(*profile, fmt::format("lacks opset {}, which weights in blocks need", scheme.least_opset()),
                  advise("leave out {}", Option::kWeights));
  }
  fit_to_form(scheme, *form);
  scheme.quantizes_results = profile->runtime != "openvino" && !scheme.is_symmetric;
  scheme.limits_pairs = scheme.limits_pairs && !scheme.is_symmetric;
  return scheme;
}

}  // namespace nnferry::lossy::quant
