#pragma once

// Attributes in ONNX's text syntax: "axes = [1, 2]", "alpha: float = @slope".

#include <functional>
#include <memory>
#include <string>

#include "formats/onnx_text/text_scanner.h"
#include "ir/attribute.h"

namespace nnferry {

using ReadSubgraph = std::function<std::shared_ptr<Graph>()>;
using SubgraphAsText = std::function<std::string(const Graph&)>;

// Reads what follows the attribute's name.
Attribute read_text_attribute(TextScanner& in, std::string name, const ReadSubgraph& read_subgraph);

std::string attribute_as_text(const Attribute& attribute, const SubgraphAsText& subgraph_as_text);

}  // namespace nnferry
