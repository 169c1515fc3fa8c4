#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/compiled_model.h"

namespace nnferry {

// The values that one named dimension of the inputs is compiled for.
struct SizeChoice {
  std::string name;
  Ints values;
};

// "batch=1,4,8"
SizeChoice parse_size_choice(std::string_view text);

// "for batch=4: ", to begin a message about one variant. Empty if there are no sizes to choose.
std::string sizes_prefix(const std::vector<std::string>& names, const Ints& values);
std::vector<std::string> names_of(const std::vector<SizeChoice>& sizes);

// The model for each combination of the sizes, with its facts set. Fails if a size stays free, and says which
// options would fix it.
std::vector<compiler::FixedModel> variants_of(const Model& model, const std::vector<SizeChoice>& sizes);

}  // namespace nnferry
