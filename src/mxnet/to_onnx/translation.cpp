#include "mxnet/to_onnx/translation.h"

#include <algorithm>

namespace nnferry::mxnet {
namespace {

Translations collect() {
  Translations all;
  for (const auto family :
       {activation_translations, arithmetic_translations, convolution_translations, head_translations,
        layout_translations, normalization_translations, pooling_translations, product_translations,
        reduction_translations, reshape_translations, resize_translations}) {
    for (Translation& row : family()) all.push_back(std::move(row));
  }
  std::ranges::sort(all, {}, &Translation::op);
  return all;
}

}  // namespace

const Translations& all_translations() {
  static const Translations kAll = collect();
  return kAll;
}

const Translation* find_translation(std::string_view op) {
  const Translations& all = all_translations();
  const auto row = std::ranges::lower_bound(all, op, {}, &Translation::op);
  return row != all.end() && row->op == op ? &*row : nullptr;
}

}  // namespace nnferry::mxnet
