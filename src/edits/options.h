#pragma once

// The edits that a user or a target asks for. Names are those of the original's inputs and outputs, and an
// empty one stands for the only input.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensors/tensor.h"

namespace nnferry::edits {

struct PortType {
  std::string name;
  DType dtype = DType::kUnknown;
};

enum class Layout { kChannelsFirst, kChannelsLast };

struct PortLayout {
  std::string name;
  Layout layout = Layout::kChannelsLast;  // the new one; the port has the other so far
};

// The model computes (input - mean) / deviation itself. Each list has one number, or one for each channel.
struct Normalization {
  std::string name;
  std::vector<double> means;
  std::vector<double> deviations;

  size_t channels() const { return std::max(means.size(), deviations.size()); }
};

struct FrozenInput {
  std::string name;
  std::string text;             // numbers with commas between them, or a file's path
  std::optional<Tensor> value;  // used instead of `text`
};

struct Renaming {
  std::string before;
  std::string after;
};

struct Options {
  std::vector<PortType> dtypes;
  std::vector<PortLayout> layouts;
  std::vector<Normalization> normalizations;
  std::vector<FrozenInput> frozen;
  std::vector<Renaming> renamings;
  bool int32 = false;
  bool dequantize = false;
  std::optional<int> ir_version;
  std::optional<bool> external_data;  // by default the weights stay where they are, if they fit
};

// As the command line has them: "x=nhwc", "x=0.5,0.4,0.4/0.2", "k=3", "old=new" and "yes".
PortLayout parse_layout(std::string_view text);
Normalization parse_normalization(std::string_view text);
FrozenInput parse_frozen_input(std::string_view text);
Renaming parse_renaming(std::string_view text);
bool parse_external_data(std::string_view text);

}  // namespace nnferry::edits
