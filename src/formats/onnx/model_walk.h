#pragma once

// Walks an encoded ModelProto without building a Model.

#include <functional>
#include <string_view>

namespace nnferry {

enum class MessageKind { kModel, kTraining, kFunction, kGraph, kNode, kAttribute, kSparseTensor, kTensor };

// Gives `visit` the fields of each message of that kind, wherever it lies. Fails on malformed bytes.
void for_each_message(std::string_view model_fields, MessageKind kind,
                      const std::function<void(std::string_view)>& visit);

}  // namespace nnferry
