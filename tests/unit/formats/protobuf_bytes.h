#pragma once

#include <cstdint>
#include <protozero/pbf_writer.hpp>
#include <string>

// Protobuf messages spelled out by hand, with the field numbers of onnx-ml.proto.
namespace nnferry {

inline std::string field(uint32_t number, const std::string& bytes) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_bytes(number, bytes);
  return encoded;
}

inline std::string field(uint32_t number, int64_t value) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_int64(number, value);
  return encoded;
}

inline std::string model_with_graph(const std::string& graph) { return field(1, 10) + field(7, graph); }

// Its one initializer is called "w".
inline std::string model_with_tensor(const std::string& tensor) {
  return model_with_graph(field(5, tensor + field(8, "w")));
}

}  // namespace nnferry
