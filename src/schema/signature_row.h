#pragma once

#include <string_view>

#include "schema/schema.h"

namespace nnferry {

// A schema in the notation of the tables. Lists are separated by spaces.
struct SignatureRow {
  std::string_view domain;
  std::string_view name;
  int version;
  // "X:T B?:T shape:tensor(int64)". After the name, `?` is optional, `+` one or more, `*` any number, and a
  // further `~` lets their types differ.
  std::string_view inputs;
  std::string_view outputs;
  // "to:int axis?:int=1 axes?:ints=0,2,3"
  std::string_view attributes;
  // "T=tensor(float,double)+seq.tensor(float)"
  std::string_view type_variables;
  Status status = Status::kStandard;
};

Schema parse_signature(const SignatureRow& row);

}  // namespace nnferry
