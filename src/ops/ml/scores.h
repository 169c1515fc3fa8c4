#pragma once

// Shared by the classifiers and regressors of ai.onnx.ml, which map rows of features to rows of scores. Where
// the specification is silent, as for two classes with one score, they follow ONNX Runtime, because
// converters target it.

#include <functional>
#include <span>
#include <vector>

#include "ops/core/operator.h"

namespace nnferry {

inline constexpr Traits kMachineLearning = {.domain = "ai.onnx.ml"};

// The first input as [rows, features]; a vector is one row.
Shape feature_matrix_shape(const Operands& op);

class FeatureRows {
 public:
  explicit FeatureRows(const Tensor& x)
      : values_(x.as<double>()), count_(x.rank() == 1 ? 1 : x.dim(0)), width_(x.dim(-1)) {}

  int64_t count() const { return count_; }
  int64_t width() const { return width_; }
  std::span<const double> operator[](int64_t row) const { return values_.subspan(row * width_, width_); }

 private:
  Elements<double> values_;
  int64_t count_;
  int64_t width_;
};

using Scores = std::vector<double>;

enum class PostTransform { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

PostTransform read_post_transform(const Operands& op);
double logistic(double score);
// Applies `post_transform`. A single score is changed only by PROBIT.
Scores transformed(Scores scores, PostTransform transform);

// A binary classifier may compute only the score of the second class. The first class then scores 1 - score
// if that is a probability, and -score if it is a margin.
enum class Scale { kProbability, kMargin };
Scores both_classes(double score, Scale scale, PostTransform transform);

struct Prediction {
  int64_t label;  // a position among the classifier's labels
  Scores scores;
};

int64_t argmax_of(const Scores& scores);

void infer_classifier(Infer& c, const Tensor& labels, int64_t scores_per_row);

// These set the outputs from `predict(number of a row)`, which they call in order.
using Classify = std::function<Prediction(int64_t)>;
using Regress = std::function<Scores(int64_t)>;
void classify_rows(Eval& c, const FeatureRows& rows, const Tensor& labels, const Classify& predict);
void regress_rows(Eval& c, const FeatureRows& rows, const Regress& predict);

}  // namespace nnferry
