// Output layers such as SoftmaxOutput, and other operators whose main effect is on training.

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Translate identity(std::initializer_list<std::string_view> training_attributes = {}) {
  const std::vector<std::string_view> ignored = training_attributes;
  return [=](Builder&, MxNode& n) -> Value* {
    for (const std::string_view name : ignored) n.ignore({name});
    return n.input(0);
  };
}

NodeOutputs named_loss(Builder&, MxNode& n) { return {n.input(0), "loss"}; }

Value* logistic_regression(Builder& b, MxNode& n) {
  n.ignore({"grad_scale"});
  return b.op("Sigmoid", {n.input(0)});
}

Value* softmax_output(Builder& b, MxNode& n) {
  n.ignore({"grad_scale", "ignore_label", "use_ignore", "normalization", "out_grad", "smooth_alpha"});
  Value* x = n.input(0);
  const bool by_channel = n.flag("multi_output");
  const bool by_last_axis = n.flag("preserve_shape");
  if (by_channel || by_last_axis || b.rank(x) == 2) {
    return b.op("Softmax", {x}, {{"axis", by_channel ? 1 : -1}});
  }
  // One softmax over everything but the batch.
  return b.op("Reshape", {b.op("Softmax", {flattened(b, x)}), Term(b, x).sizes(0, b.rank(x))});
}

Value* warp_ctc(Builder& b, MxNode& n) {
  n.ignore({"input_length", "label_length"});
  return b.op("Softmax", {n.input(0)});
}

}  // namespace

Translations output_layers_translations() {
  return {
      {"BlockGrad", identity(), expects_its_output},
      {"LinearRegressionOutput", identity({"grad_scale"}), expects_its_output, data_then_label},
      {"LogisticRegressionOutput", logistic_regression, expects_its_output, data_then_label},
      {"MAERegressionOutput", identity({"grad_scale"}), expects_its_output, data_then_label},
      {"MakeLoss", identity({"grad_scale", "valid_thresh", "normalization"}), expects_its_output},
      {"SVMOutput", identity({"margin", "regularization_coefficient", "use_linear"}), expects_its_output,
       data_then_label},
      {"SoftmaxOutput", softmax_output, expects_its_output, data_then_label},
      {"_copy", identity(), expects_its_output},
      {"make_loss", named_loss, expects_its_output},
      {"IdentityAttachKLSparseReg", identity({"sparseness_target", "penalty", "momentum"}),
       expects_its_output, data_then_label},
      {"WarpCTC", warp_ctc, expects_its_output, data_then_label},
      {"_contrib_gradientmultiplier", identity({"scalar", "is_int"}), expects_its_output},
  };
}

}  // namespace nnferry::mxnet
