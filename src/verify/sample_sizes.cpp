#include "verify/sample_sizes.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>

namespace nnferry {
namespace {

// Strided networks want multiples of 32, a classifier with a dense head only the size that it was trained on,
// and an audio model a whole window.
constexpr int64_t kUsualSizes[] = {64, 32, 5,  128, 224, 512, 576, 256,  112,   299,
                                   28, 24, 16, 8,   4,   3,   2,   1024, 16000, 1};
// A clip or a scan of 64 in each direction takes minutes.
constexpr int64_t kSizesOfVolumes[] = {16, 8, 5};
// With more names than this, only the plain patterns are tried.
constexpr size_t kMostNamesToVary = 4;

Type with_dims(Type type, const std::function<void(DeclaredDim&)>& change) {
  if (type.inner) type.inner = std::make_shared<const Type>(with_dims(*type.inner, change));
  if (type.kind == Kind::kTensor && !type.shape) type.shape.emplace(2);
  if (type.shape) std::ranges::for_each(*type.shape, change);
  return type;
}

struct FreeNames {
  std::vector<std::string> batches;  // those that lead some input
  std::vector<std::string> others;
};

FreeNames free_names(const Graph& graph) {
  FreeNames names;
  std::set<std::string> batches;
  std::set<std::string> others;
  for (const Port& port : graph.inputs()) {
    if (port.value->has_initializer()) continue;
    bool leads = true;
    with_dims(port.declared.type, [&](const DeclaredDim& dim) {
      std::vector<std::string>& list = leads ? names.batches : names.others;
      if (dim.name && (leads ? batches : others).insert(*dim.name).second) list.push_back(*dim.name);
      leads = false;
    });
  }
  std::erase_if(names.others, [&](const std::string& name) { return batches.contains(name); });
  return names;
}

bool is_free_volume(const Port& port) {
  const auto& shape = port.declared.type.shape;
  if (port.value->has_initializer() || !shape || shape->size() < 5) return false;
  return std::count_if(shape->begin() + 1, shape->end(), [](const DeclaredDim& dim) { return !dim.size; }) >=
         3;
}

// In the order in which they are tried.
std::vector<int64_t> usual_sizes(const Graph& graph, size_t skipped) {
  const auto rotated = [&](std::vector<int64_t> sizes) {
    std::rotate(sizes.begin(), sizes.begin() + skipped % sizes.size(), sizes.end());
    return sizes;
  };
  std::vector<int64_t> sizes = rotated({std::begin(kUsualSizes), std::end(kUsualSizes)});
  if (std::ranges::any_of(graph.inputs(), is_free_volume)) {
    const std::vector<int64_t> small = rotated({std::begin(kSizesOfVolumes), std::end(kSizesOfVolumes)});
    sizes.insert(sizes.begin(), small.begin(), small.end());
  }
  return sizes;
}

// The ways in which sizes near `usual` tend to depend on each other.
std::vector<FreeSizes> patterns(const FreeNames& names, int64_t batch, int64_t usual, bool unequal) {
  FreeSizes equal;
  for (const std::string& name : names.batches) equal[name] = batch;
  for (const std::string& name : names.others) equal[name] = usual;
  FreeSizes spread = equal;
  const int64_t stride = usual % 32 == 0 ? 32 : 1;
  for (size_t i = 0; i < names.others.size(); ++i)
    spread[names.others[i]] += stride * static_cast<int64_t>(i % kMostNamesToVary);

  std::vector<FreeSizes> found;
  if (unequal && batch > 1) {
    FreeSizes& all_spread = found.emplace_back(spread);
    for (size_t i = 0; i < names.batches.size(); ++i)
      all_spread[names.batches[i]] += static_cast<int64_t>(i % kMostNamesToVary);
  }
  if (unequal) found.push_back(spread);
  const bool varies = names.others.size() <= kMostNamesToVary;
  // A mask covers the past and the present.
  for (size_t total = 0; varies && unequal && names.others.size() > 2 && total < names.others.size();
       ++total) {
    int64_t sum = 0;
    for (const std::string& name : names.others) sum += name != names.others[total] ? spread[name] : 0;
    found.emplace_back(spread)[names.others[total]] = sum;
  }
  found.push_back(equal);
  for (size_t i = 0; varies && i < names.others.size(); ++i) {
    found.emplace_back(equal)[names.others[i]] = batch;  // a batch that does not lead, or a single step
    if (names.others.size() > 2) found.emplace_back(equal)[names.others[i]] = 2 * usual;
  }
  for (auto& [name, size] : found.emplace_back(equal)) size = usual;  // what leads is no batch
  return found;
}

}  // namespace

void name_free_dimensions(Graph& graph) {
  int count = 0;
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    if (graph.input(position)->has_initializer()) continue;
    Type& type = graph.input_declaration(position).type;
    type = with_dims(type, [&](DeclaredDim& dim) {
      const bool has_name = dim.name && !dim.name->empty() && dim.name != "?";
      if (dim.size.value_or(-1) < 0 && !has_name) dim = {.name = "?" + std::to_string(count++)};
    });
  }
}

std::vector<FreeSizes> size_candidates(const Graph& graph, const SizeWish& wish) {
  const FreeNames names = free_names(graph);
  std::vector<FreeSizes> candidates;
  for (const int64_t usual : usual_sizes(graph, wish.skipped)) {
    for (const int64_t batch : {wish.batch, int64_t{1}}) {
      for (FreeSizes& sizes : patterns(names, batch, usual, wish.unequal)) {
        if (std::ranges::count(candidates, sizes) == 0) candidates.push_back(std::move(sizes));
      }
    }
  }
  return candidates;
}

Type with_sizes(Type type, const FreeSizes& sizes) {
  return with_dims(std::move(type), [&](DeclaredDim& dim) {
    if (dim.name && sizes.contains(*dim.name)) dim = {.size = sizes.at(*dim.name)};
  });
}

}  // namespace nnferry
