#pragma once

// What the decompositions of ai.onnx.ml share. Features and scores are matrices with a row for each sample.
// Where the specification is silent, they follow ONNX Runtime.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "opset/rules.h"

namespace nnferry::opset {

inline constexpr std::string_view kMlDomain = "ai.onnx.ml";

// The first input. A vector counts as one sample.
Term feature_matrix(Rewrite& r, DType type = DType::kFloat);

Term real_table(Rewrite& r, Ints shape, std::vector<double> values, DType type = DType::kFloat);
// The first of these list attributes that has values, as a vector.
Tensor stated_list(const Rewrite& r, std::initializer_list<std::string_view> names);

Term post_transformed(Term scores, const std::string& transform);

// What a single score for two classes is. The first class gets 1 - p or -margin.
enum class ScoreKind { kProbability, kMargin };
Term scores_of_two_classes(Term score, ScoreKind kind, const std::string& transform);

// The position of the highest score, and of the first among equals.
Term best_class(Term scores);
// 1 where the single score exceeds the threshold, and otherwise 0.
Term second_class_above(Term score, double threshold);
Term class_labels(Rewrite& r, const Tensor& labels, Term classes);

}  // namespace nnferry::opset
