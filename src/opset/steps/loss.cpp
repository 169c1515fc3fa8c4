#include "opset/rules.h"

namespace nnferry::opset {
namespace {

constexpr Step kSteps[] = {
    unchanged("NegativeLogLikelihoodLoss", 13),
    retyped("SoftmaxCrossEntropyLoss", 13),
};

}  // namespace

Steps loss_steps() { return kSteps; }

}  // namespace nnferry::opset
