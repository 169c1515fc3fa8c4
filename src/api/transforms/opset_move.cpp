#include <algorithm>
#include <utility>

#include "api/io/save_model.h"
#include "api/transforms/lost_kernels.h"
#include "api/transforms/retarget.h"
#include "api/transforms/transforms.h"
#include "base/text.h"
#include "ir/traversal.h"

namespace nnferry {
namespace {

// This metadata key lists the operators that --without removed, so that a later command does not bring them
// back.
constexpr std::string_view kExclusionsKey = "nnferry.without";

using Names = decltype(opset::Target::without);

// An entry is ignored if the model has that operator again, from another tool.
Names remembered_exclusions(const Model& model) {
  Names names;
  for (const auto& [key, value] : model.annotations.metadata) {
    if (key != kExclusionsKey) continue;
    for (const std::string_view name : split(value, ',')) {
      if (find_schema("", name, newest_opset()) != nullptr) names.emplace(name);
    }
  }
  if (!names.empty()) for_each_node(model, [&](const Node& node) { names.erase(node.op_type); });
  return names;
}

// Only standard operators are recorded, since no transform adds any other.
void remember_exclusions(Model& model, const Names& names) {
  auto& metadata = model.annotations.metadata;
  std::erase_if(metadata, [](const auto& entry) { return entry.first == kExclusionsKey; });
  std::vector<std::string> standard(names.begin(), names.end());
  std::erase_if(standard,
                [](const std::string& name) { return find_schema("", name, newest_opset()) == nullptr; });
  if (!standard.empty()) metadata.emplace_back(kExclusionsKey, join(standard, ","));
}

class OpsetMove final : public Transform {
 public:
  bool is_asked_for(const Job& job) const override {
    return job.options.opset || !job.options.without.empty();
  }

  void apply(Job& job) override {
    const RewriteOptions& options = job.options;
    job.excluded = remembered_exclusions(job.model());
    const std::vector<std::string> remembered(job.excluded.begin(), job.excluded.end());
    if (!remembered.empty() && (options.opset || options.simplify)) {
      job.report.notes.add(Code::kNote, fmt::format("it stays without {}, as its metadata {} asks",
                                                    join(remembered), quote(kExclusionsKey)));
    }
    job.excluded.insert(options.without.begin(), options.without.end());
    if (job.profile) return remember_exclusions(job.model(), job.excluded);  // the target chooses the opset

    const bool is_checkpoint = job.loaded.format == Format::kMxnet && !names_checkpoint(options.output_path);
    if (!options.opset && options.without.empty() && !is_checkpoint) return;
    opset::Moved moved = retarget(job.model(), {options.opset.value_or(job.own_opset()), job.excluded});
    remember_exclusions(moved.model, job.excluded);
    for (const Problem& note : kernels_lost_in_move(job.model(), moved.model)) job.report.notes.add(note);
    job.replace_model(std::move(moved.model));
    job.report.notes.add_notes(moved.notes);
  }
};

}  // namespace

std::unique_ptr<Transform> opset_move() { return std::make_unique<OpsetMove>(); }

}  // namespace nnferry
