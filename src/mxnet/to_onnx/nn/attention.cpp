#include <cmath>
#include <optional>

#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

Term over_root_of_width(Term x) {
  if (const std::optional<int64_t> width = x.dim(-1).constant()) return x / std::sqrt(*width);
  return x / x.size(-1).cast(x.dtype()).apply("Sqrt");
}

Value* div_sqrt_dim(Builder& b, MxNode& n) { return over_root_of_width({b, n.input(0)}); }

// Projections of shape (time, batch, features). The features are interleaved: for each head, its `parts`
// (such as query, key and value) are adjacent.
class Interleaved {
 public:
  Interleaved(Builder& b, MxNode& n, size_t position, int64_t parts)
      : x_(b, n.input(position)), heads_(n.positive("heads")), parts_(parts) {
    require_rank(x_, 3);
    const int64_t features = x_.fixed_size(2);
    width_ = features / parts / heads_;
    require(width_ > 0 && width_ * parts * heads_ == features,
            "its input has {} features; it needs a multiple of {} for each of {} heads", features, parts,
            heads_);
  }

  // As (time, batch * heads, width).
  Term part(int64_t index) const {
    return x_.reshape({0, x_.size(1) * heads_, parts_ * width_})
        .slice(2, index * width_, (index + 1) * width_);
  }

  // The last part holds the values.
  Term weighted_by(Term attention) const {
    require_rank(attention, 3);
    const Term context = attention.apply("MatMul", {part(parts_ - 1).transpose({1, 0, 2})});
    return context.transpose({1, 0, 2}).reshape({0, x_.size(1), heads_ * width_});
  }

 private:
  Term x_;
  int64_t heads_;
  int64_t parts_;
  int64_t width_ = 0;
};

Value* scores(Term queries, Term keys) {
  const Term scaled = over_root_of_width(queries.transpose({1, 0, 2}));
  return scaled.apply("MatMul", {keys.transpose({1, 2, 0})});
}

Value* self_scores(Builder& b, MxNode& n) {
  const Interleaved projections(b, n, 0, 3);
  const Term queries = projections.part(0);
  return scores(queries, projections.part(1));
}

Value* cross_scores(Builder& b, MxNode& n) {
  const Term queries = Interleaved(b, n, 0, 1).part(0);
  return scores(queries, Interleaved(b, n, 1, 2).part(0));
}

Translate context(int64_t parts) {
  return [parts](Builder& b, MxNode& n) -> Value* {
    return Interleaved(b, n, 0, parts).weighted_by({b, n.input(1)});
  };
}

}  // namespace

Translations attention_translations() {
  return {
      {"_contrib_div_sqrt_dim", div_sqrt_dim, expects_its_output},
      {"_contrib_interleaved_matmul_encdec_qk", cross_scores},
      {"_contrib_interleaved_matmul_encdec_valatt", context(2)},
      {"_contrib_interleaved_matmul_selfatt_qk", self_scores},
      {"_contrib_interleaved_matmul_selfatt_valatt", context(3)},
  };
}

}  // namespace nnferry::mxnet
