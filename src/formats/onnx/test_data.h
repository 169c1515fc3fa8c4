#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/onnx/value_file.h"
#include "ir/graph.h"

// A folder in ONNX's test-data layout: `input_0.pb`, `input_1.pb`, `output_0.pb`. `prefix` is "input" or
// "output", and `ports` are the graph's inputs or outputs. Inputs that have a default are numbered last.
namespace nnferry {

// A file is for the port whose name it stores, or else for the port of its number. A port may have no file.
Feeds read_test_data(const std::string& folder, std::string_view prefix, std::span<const Port> ports);

// Writes all files or none. Creates the folder, and removes older files of that prefix, which could be
// mistaken for results.
void write_test_data(const std::string& folder, std::string_view prefix, const Feeds& feeds,
                     std::span<const Port> ports);

// The numbered files of that prefix.
std::vector<std::string> test_data_files(const std::string& folder, std::string_view prefix);

}  // namespace nnferry
