#pragma once

#include "opset/rewrite.h"

namespace nnferry::opset {

// The probabilities of an SVMClassifier, [samples, classes], from the scores of all pairs of classes.
Term class_probabilities(Rewrite& r, Term pair_scores, int64_t classes);

}  // namespace nnferry::opset
