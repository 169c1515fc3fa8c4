#include "compiler/output/header.h"

#include <algorithm>

#include "base/text.h"

namespace nnferry::compiler {
namespace {

constexpr const char* kHeaderTemplate =
#include "header.h.txt.inc"
    ;

// A name must neither end the comment nor start one or a trigraph in it.
std::string in_comment(std::string_view name) {
  std::string text;
  for (const char next : quote(name)) {
    const char last = text.empty() ? ' ' : text.back();
    const bool is_special =
        (last == '*' && next == '/') || (last == '/' && next == '*') || (last == '?' && next == '?');
    text += is_special ? fmt::format("\\x{:02x}", next) : std::string(1, next);
  }
  return text;
}

std::string port_lines(std::string_view kind, const std::vector<NamedPort>& ports,
                       const std::vector<runtime::PortLayout>& layouts) {
  std::string text;
  for (size_t index = 0; index < ports.size(); ++index)
    text += fmt::format(" *   {}[{}]  {}  {}\n", kind, index, port_text(ports[index].dtype, layouts[index]),
                        in_comment(ports[index].name));
  return text;
}

std::string ports_comment(const CompiledModel& model) {
  std::string text;
  for (const runtime::Variant& variant : model.linked.executable.variants) {
    text += " *\n";
    for (size_t index = 0; index < variant.sizes.size(); ++index)
      text += fmt::format(" *   sizes[{}] = {}  {}\n", index, variant.sizes[index],
                          in_comment(model.size_names[index]));
    text += port_lines("inputs", model.inputs, variant.inputs) +
            port_lines("outputs", model.outputs, variant.outputs);
  }
  return text;
}

std::string size_macros(const CompiledModel& model, const std::string& prefix) {
  std::string text = fmt::format("#define {0}_SIZES {1}\n#define {0}_INPUTS {2}\n#define {0}_OUTPUTS {3}\n",
                                 prefix, model.size_names.size(), model.inputs.size(), model.outputs.size());
  text += "\n/* The most elements that each has. */\n";
  const auto add = [&](std::string_view kind, size_t count, auto ports) {
    for (size_t index = 0; index < count; ++index) {
      int64_t most = 0;
      for (const runtime::Variant& variant : model.linked.executable.variants)
        most = std::max(most, element_count((variant.*ports)[index].shape));
      text += fmt::format("#define {}_{}_{}_ELEMENTS {}\n", prefix, kind, index, most);
    }
  };
  add("INPUT", model.inputs.size(), &runtime::Variant::inputs);
  add("OUTPUT", model.outputs.size(), &runtime::Variant::outputs);
  return text;
}

}  // namespace

std::string marker_of(std::string_view name) {
  return fmt::format("The model '{}', compiled by nnferry.", name);
}

std::string port_text(DType dtype, const runtime::PortLayout& port) {
  std::vector<std::string> sizes;
  for (const int64_t size : port.shape)
    sizes.push_back(fmt::format("{}{}", std::ssize(sizes) == port.counted_axis ? "up to " : "", size));
  return fmt::format("{}[{}]", name_of(dtype), join(sizes, ","));
}

std::string header_of(const CompiledModel& model) {
  std::string prefix = model.name;
  std::ranges::transform(prefix, prefix.begin(),
                         [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
  return fmt::format(fmt::runtime(kHeaderTemplate), fmt::arg("marker", marker_of(model.name)),
                     fmt::arg("name", model.name), fmt::arg("NAME", prefix),
                     fmt::arg("instructions", model.cpu.instructions()),
                     fmt::arg("ports", ports_comment(model)), fmt::arg("macros", size_macros(model, prefix)));
}

}  // namespace nnferry::compiler
