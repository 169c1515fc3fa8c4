#include "mxnet/upgrade.h"

#include <algorithm>
#include <set>
#include <utility>

#include "mxnet/attributes.h"
#include "mxnet/open_sizes.h"

namespace nnferry::mxnet {
namespace {

struct Alias {
  std::string_view spelling;
  std::string_view op;
};

constexpr Alias kAliases[] = {
    {"BatchNorm_v1", "BatchNorm"},
    {"Convolution_v1", "Convolution"},
    {"CuDNNBatchNorm", "BatchNorm"},
    {"ElementWiseSum", "add_n"},
    {"MultiBoxDetection", "_contrib_MultiBoxDetection"},
    {"MultiBoxPrior", "_contrib_MultiBoxPrior"},
    {"MultiBoxTarget", "_contrib_MultiBoxTarget"},
    {"Softmax", "SoftmaxOutput"},
    {"_CrossDeviceCopy", "_copy"},
    {"_Div", "elemwise_div"},
    {"_DivScalar", "_div_scalar"},
    {"_Equal", "_equal"},
    {"_EqualScalar", "_equal_scalar"},
    {"_Greater", "_greater"},
    {"_GreaterEqualScalar", "_greater_equal_scalar"},
    {"_GreaterScalar", "_greater_scalar"},
    {"_Greater_Equal", "_greater_equal"},
    {"_Hypot", "_hypot"},
    {"_HypotScalar", "_hypot_scalar"},
    {"_Lesser", "_lesser"},
    {"_LesserEqualScalar", "_lesser_equal_scalar"},
    {"_LesserScalar", "_lesser_scalar"},
    {"_Lesser_Equal", "_lesser_equal"},
    {"_LogicalAndScalar", "_logical_and_scalar"},
    {"_LogicalOrScalar", "_logical_or_scalar"},
    {"_LogicalXorScalar", "_logical_xor_scalar"},
    {"_Logical_And", "_logical_and"},
    {"_Logical_Or", "_logical_or"},
    {"_Logical_Xor", "_logical_xor"},
    {"_Maximum", "_maximum"},
    {"_MaximumScalar", "_maximum_scalar"},
    {"_Minimum", "_minimum"},
    {"_MinimumScalar", "_minimum_scalar"},
    {"_Minus", "elemwise_sub"},
    {"_MinusScalar", "_minus_scalar"},
    {"_Mod", "_mod"},
    {"_ModScalar", "_mod_scalar"},
    {"_Mul", "elemwise_mul"},
    {"_MulScalar", "_mul_scalar"},
    {"_NotEqualScalar", "_not_equal_scalar"},
    {"_Not_Equal", "_not_equal"},
    {"_Plus", "elemwise_add"},
    {"_PlusScalar", "_plus_scalar"},
    {"_Power", "_power"},
    {"_PowerScalar", "_power_scalar"},
    {"_RDivScalar", "_rdiv_scalar"},
    {"_RMinusScalar", "_rminus_scalar"},
    {"_RModScalar", "_rmod_scalar"},
    {"_RPowerScalar", "_rpower_scalar"},
    {"_add", "elemwise_add"},
    {"_contrib_CTCLoss", "CTCLoss"},
    {"_contrib_box_non_maximum_suppression", "_contrib_box_nms"},
    {"_contrib_ctc_loss", "CTCLoss"},
    {"_crop_assign", "_slice_assign"},
    {"_crop_assign_scalar", "_slice_assign_scalar"},
    {"_div", "elemwise_div"},
    {"_minus", "elemwise_sub"},
    {"_mul", "elemwise_mul"},
    {"_npx__image_crop", "_image_crop"},
    {"_npx__image_flip_left_right", "_image_flip_left_right"},
    {"_npx__image_flip_top_bottom", "_image_flip_top_bottom"},
    {"_npx__image_normalize", "_image_normalize"},
    {"_npx__image_resize", "_image_resize"},
    {"_npx__image_to_tensor", "_image_to_tensor"},
    {"_contrib_CTCLoss", "CTCLoss"},
    {"_contrib_ctc_loss", "CTCLoss"},
    {"_div", "elemwise_div"},
    {"_minus", "elemwise_sub"},
    {"_mul", "elemwise_mul"},
    {"_npi_all", "_np_all"},
    {"_npi_any", "_np_any"},
    {"_npi_atleast_1d", "_np_atleast_1d"},
    {"_npi_atleast_2d", "_np_atleast_2d"},
    {"_npi_atleast_3d", "_np_atleast_3d"},
    {"_npi_copy", "_np_copy"},
    {"_npi_cumsum", "_np_cumsum"},
    {"_npi_deg2rad", "_npi_radians"},
    {"_npi_diag", "_np_diag"},
    {"_npi_diagflat", "_np_diagflat"},
    {"_npi_diagonal", "_np_diagonal"},
    {"_npi_dot", "_np_dot"},
    {"_npi_full", "_full"},
    {"_npi_linspace", "_linspace"},
    {"_npi_max", "_np_max"},
    {"_npi_min", "_np_min"},
    {"_npi_moveaxis", "_np_moveaxis"},
    {"_npi_prod", "_np_prod"},
    {"_npi_rad2deg", "_npi_degrees"},
    {"_npi_roll", "_np_roll"},
    {"_npi_squeeze", "_np_squeeze"},
    {"_npi_sum", "_np_sum"},
    {"_npi_trace", "_np_trace"},
    {"_npi_transpose", "_np_transpose"},
    {"_plus", "elemwise_add"},
    {"_sg_onednn_conv", "_sg_mkldnn_conv"},
    {"_sg_onednn_fully_connected", "_sg_mkldnn_fully_connected"},
    {"_sub", "elemwise_sub"},
    {"broadcast_axes", "broadcast_axis"},
    {"broadcast_minus", "broadcast_sub"},
    {"broadcast_plus", "broadcast_add"},
    {"cast", "Cast"},
    {"choose_element_0index", "pick"},
    {"concat", "Concat"},
    {"crop", "slice"},
    {"ctc_loss", "CTCLoss"},
    {"flatten", "Flatten"},
    {"flip", "reverse"},
    {"identity", "_copy"},
    {"linalg_gemm", "_linalg_gemm"},
    {"linalg_gemm2", "_linalg_gemm2"},
    {"linalg_sumlogdiag", "_linalg_sumlogdiag"},
    {"linalg_syrk", "_linalg_syrk"},
    {"linalg_trmm", "_linalg_trmm"},
    {"max_axis", "max"},
    {"min_axis", "min"},
    {"normal", "_random_normal"},
    {"pad", "Pad"},
    {"random_exponential", "_random_exponential"},
    {"random_gamma", "_random_gamma"},
    {"random_generalized_negative_binomial", "_random_generalized_negative_binomial"},
    {"random_negative_binomial", "_random_negative_binomial"},
    {"random_normal", "_random_normal"},
    {"random_poisson", "_random_poisson"},
    {"random_uniform", "_random_uniform"},
    {"reshape", "Reshape"},
    {"sample_exponential", "_sample_exponential"},
    {"sample_gamma", "_sample_gamma"},
    {"sample_generalized_negative_binomial", "_sample_generalized_negative_binomial"},
    {"sample_multinomial", "_sample_multinomial"},
    {"sample_negative_binomial", "_sample_negative_binomial"},
    {"sample_normal", "_sample_normal"},
    {"sample_poisson", "_sample_poisson"},
    {"sample_uniform", "_sample_uniform"},
    {"split", "SliceChannel"},
    {"stop_gradient", "BlockGrad"},
    {"sum_axis", "sum"},
    {"swapaxes", "SwapAxis"},
    {"uniform", "_random_uniform"},
};

constexpr std::string_view kTrainingHints[] = {"ctx_group", "force_mirroring", "lr_mult", "mirror_stage",
                                               "wd_mult"};

void rename_attribute(SymbolNode& node, const std::string& from, const std::string& to) {
  auto entry = node.attributes.extract(from);
  if (entry) node.attributes.emplace(to, std::move(entry.mapped()));
}

// A hint may carry the name of one input before it, as in "weight_lr_mult".
void annotate_training_hints(SymbolNode& node) {
  std::vector<std::string> hints;
  for (const auto& attribute : node.attributes) {
    const auto ends_key = [&](std::string_view hint) { return attribute.first.ends_with(hint); };
    if (std::ranges::any_of(kTrainingHints, ends_key)) hints.push_back(attribute.first);
  }
  for (const std::string& hint : hints) rename_attribute(node, hint, "__" + hint + "__");
}

void upgrade_node(SymbolNode& node, int64_t version) {
  const auto* alias = std::ranges::find(kAliases, node.op, &Alias::spelling);
  if (alias != std::end(kAliases)) node.op = alias->op;
  annotate_training_hints(node);

  if (node.op == "SoftmaxActivation") rename_attribute(node, "type", "mode");
  if (node.op == "Pooling" && node.has_param_block && !node.attributes.contains("global_pool")) {
    node.attributes.emplace("pooling_convention", kEarlyPooling);
  }
  if ((node.op == "argmax" || node.op == "argmin") && version < 905) {
    // It stood for the flattened tensor, which no axis does now.
    const auto axis = node.attributes.find("axis");
    if (axis != node.attributes.end() && axis->second == "-1") node.attributes.erase(axis);
  }
}

// A `param` block spells out every attribute of its time, so one that it lacks dates the node. Returns a note
// if that changes the node.
std::string_view keep_old_meaning(SymbolNode& node) {
  const bool is_spelled_out = node.has_param_block && node.attributes.contains("momentum");
  if (node.op != "BatchNorm" || !is_spelled_out || node.attributes.contains("use_global_stats")) return {};
  if (!AttributeReader(node).flag("fix_gamma", true)) return {};
  node.attributes["fix_gamma"] = "False";
  return "BatchNorm is from before May 2016 and scales by the stored gamma, as its own MXNet did at "
         "inference; "
         "MXNet 1.9 would scale by 1";
}

// Before 0.9 the running statistics were not part of the graph.
void list_auxiliary_inputs(Symbol& symbol) {
  for (size_t index = 0; index < symbol.nodes.size(); ++index) {
    if (symbol.nodes[index].op != "BatchNorm" || symbol.nodes[index].inputs.size() != 3) continue;
    for (const char* suffix : {"_moving_mean", "_moving_var"}) {
      symbol.nodes[index].inputs.push_back({symbol.nodes.size()});
      symbol.nodes.push_back({.op = "null", .name = symbol.nodes[index].name + suffix});
    }
  }
}

void upgrade_graph(Symbol& symbol, std::set<std::string>& notes) {
  for (SymbolNode& node : symbol.nodes) {
    upgrade_node(node, symbol.version);
    if (const std::string_view note = keep_old_meaning(node); !note.empty()) notes.emplace(note);
    for (Symbol& subgraph : node.subgraphs) {
      subgraph.version = symbol.version;
      upgrade_graph(subgraph, notes);
    }
  }
  list_auxiliary_inputs(symbol);
  link_open_sizes(symbol);
}

}  // namespace

std::vector<std::string> upgrade(Symbol& symbol) {
  std::set<std::string> notes;
  upgrade_graph(symbol, notes);
  return {notes.begin(), notes.end()};
}

}  // namespace nnferry::mxnet
