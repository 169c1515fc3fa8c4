#include "target/model_check.h"

#include <algorithm>

#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "target/legality.h"
#include "target/wording.h"

namespace nnferry::target {
namespace {

Problem not_legal(Place place, const Profile& profile, const std::string& what, Remedy remedy = {}) {
  return {std::move(place), printable(profile.name) + " " + what, std::move(remedy), Code::kNotLegal};
}

// A domain that the profile lacks is reported at its nodes.
void check_opsets(const Profile& profile, const Model& model, std::vector<Problem>& problems) {
  for (const auto& [domain, range] : profile.opsets) {
    const std::optional<int64_t> opset = imported_opset(model.opsets, domain);
    if (!opset || range.contains(*opset)) continue;
    const std::string of_domain = domain.empty() ? "" : " of " + printable(domain);
    problems.push_back(
        not_legal({}, profile, fmt::format("takes opset {}{}, not {}", to_string(range), of_domain, *opset)));
  }
}

void check_port_type(const Profile& profile, std::string_view side, const Value& port,
                     const std::optional<DTypes>& allowed, std::vector<Problem>& problems) {
  const Fact& fact = port.fact;
  if (!allowed || fact.kind == Kind::kUnknown) return;
  const bool is_listed = fact.dtype == DType::kUnknown || std::ranges::count(*allowed, fact.dtype) > 0;
  if (fact.kind == Kind::kTensor && is_listed) return;
  problems.push_back(
      not_legal(fmt::format("{} {}", side, quote(port.name())), profile,
                fmt::format("takes only tensors of {} as {}s, not {}", either(*allowed), side, fact.text())));
}

}  // namespace

std::vector<Problem> illegal_nodes(const Profile& profile, const Model& model) {
  std::vector<Problem> problems;
  for_each_node(*model.graph, [&](const Node& node) {
    const std::optional<Violation> violation = why_illegal(profile, node);
    if (violation && (violation->nodes.empty() || violation->nodes.front() == &node))
      problems.push_back({node.place(), violation->what, {}, Code::kNotLegal});
  });
  return problems;
}

std::vector<Problem> illegal_interface(const Profile& profile, const Model& model) {
  std::vector<Problem> problems;
  check_opsets(profile, model, problems);
  if (profile.ir_version && model.ir_version > *profile.ir_version) {
    problems.push_back(
        not_legal({}, profile,
                  fmt::format("takes IR versions up to {}, not {}", *profile.ir_version, model.ir_version)));
  }
  for (const Value* input : model.graph->required_inputs())
    check_port_type(profile, "input", *input, profile.input_types, problems);
  for (const Port& output : model.graph->outputs())
    check_port_type(profile, "output", *output.value, profile.output_types, problems);
  if (profile.free_sizes) return problems;
  for (const Value* input : inputs_with_free_sizes(*model.graph)) {
    problems.push_back(not_legal("input " + quote(input->name()), profile,
                                 "takes only fixed sizes, not " + input->fact.text(),
                                 advise("fix them with {}", Option::kShape)));
  }
  return problems;
}

Values inputs_with_free_sizes(const Graph& graph) {
  Values inputs = graph.required_inputs();
  std::erase_if(inputs,
                [](const Value* input) { return input->fact.kind != Kind::kTensor || input->fact.sizes(); });
  return inputs;
}

bool has_external_data(const Model& model) {
  bool found = false;
  const auto visit = [&](const StoredTensor& stored) {
    found |= stored.encoding == StoredTensor::Encoding::kExternal;
  };
  const auto visit_weights = [&](const Graph& graph) {
    for (const Value* weight : graph.initializers()) {
      if (weight->initializer) visit(*weight->initializer);
    }
  };
  visit_weights(*model.graph);
  for_each_node(model, [&](const Node& node) {
    for (const Attribute& attribute : node.attributes()) std::ranges::for_each(attribute.tensors, visit);
    for (const Graph* subgraph : node.subgraphs()) visit_weights(*subgraph);
  });
  return found;
}

}  // namespace nnferry::target
