// Loss heads, and the other operators that do their work in training only.

#include "mxnet/to_onnx/idioms.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Value* identity(Builder&, MxNode& n) { return n.input(0); }

Value* make_loss(Builder&, MxNode& n) {
  n.ignore({"grad_scale", "valid_thresh", "normalization"});
  return n.input(0);
}

NodeOutputs named_loss(Builder&, MxNode& n) { return {n.input(0), "loss"}; }

Value* regression(Builder&, MxNode& n) {
  n.ignore({"grad_scale"});
  return n.input(0);
}

Value* logistic_regression(Builder& b, MxNode& n) { return b.op("Sigmoid", {regression(b, n)}); }

Value* svm_output(Builder&, MxNode& n) {
  n.ignore({"margin", "regularization_coefficient", "use_linear"});
  return n.input(0);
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

Value* sparseness_penalty(Builder&, MxNode& n) {
  n.ignore({"sparseness_target", "penalty", "momentum"});
  return n.input(0);
}

Value* gradient_multiplier(Builder&, MxNode& n) {
  n.ignore({"scalar", "is_int"});
  return n.input(0);
}

}  // namespace

Translations head_translations() {
  return {
      {"BlockGrad", identity, expects_its_output},
      {"LinearRegressionOutput", regression, expects_its_output, data_then_label},
      {"LogisticRegressionOutput", logistic_regression, expects_its_output, data_then_label},
      {"MAERegressionOutput", regression, expects_its_output, data_then_label},
      {"MakeLoss", make_loss, expects_its_output},
      {"SVMOutput", svm_output, expects_its_output, data_then_label},
      {"SoftmaxOutput", softmax_output, expects_its_output, data_then_label},
      {"_copy", identity, expects_its_output},
      {"make_loss", named_loss, expects_its_output},
      {"IdentityAttachKLSparseReg", sparseness_penalty, expects_its_output, data_then_label},
      {"WarpCTC", warp_ctc, expects_its_output, data_then_label},
      {"_contrib_gradientmultiplier", gradient_multiplier, expects_its_output},
  };
}

}  // namespace nnferry::mxnet
