#include "verify/samples/sizes.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "symbolic/placeholder_names.h"

namespace nnferry {
namespace {

// Strided networks want multiples of 32, a classifier with a dense head only the size that it was trained on,
// and an audio model a whole window.
constexpr int64_t kUsualSizes[] = {64, 32, 5,  128, 224, 512, 576, 256,  112,   299,
                                   28, 24, 16, 8,   4,   3,   2,   1024, 16000, 1};
// For video and 3D images, where 64 along each axis would take minutes.
constexpr int64_t kSizesOfVolumes[] = {16, 8, 5};
// With more names than this, only the plain patterns are tried.
constexpr size_t kMostNamesToVary = 4;
// Each costs an inference.
constexpr int kMostUntyings = 12;

using Keys = std::vector<std::string>;

std::string own_key(size_t position, size_t axis) { return fmt::format("?{}.{}", position, axis); }

// The step to the next size that the model is likely to accept too.
int64_t step_from(int64_t size) { return size % 32 == 0 ? 32 : 1; }

Type with_dims(Type type, const std::function<void(DeclaredDim&)>& change) {
  if (type.inner) type.inner = std::make_shared<const Type>(with_dims(*type.inner, change));
  if (type.kind == Kind::kTensor && !type.shape) type.shape.emplace(2);
  if (type.shape) std::ranges::for_each(*type.shape, change);
  return type;
}

struct FreeNames {
  std::vector<std::string> batches;  // those on the first axis of some input
  std::vector<std::string> others;
  std::map<std::string, int64_t> ordinals;  // of each of the others, among those of its first input
};

FreeNames free_names(const Graph& graph) {
  FreeNames names;
  std::set<std::string> batches;
  std::set<std::string> others;
  for (const Port& port : graph.inputs()) {
    if (port.value->has_initializer()) continue;
    bool leads = true;
    int64_t ordinal = 0;
    with_dims(port.declared.type, [&](const DeclaredDim& dim) {
      std::vector<std::string>& list = leads ? names.batches : names.others;
      if (dim.name && (leads ? batches : others).insert(*dim.name).second) list.push_back(*dim.name);
      if (dim.name && !leads) names.ordinals.emplace(*dim.name, ordinal++);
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
std::vector<int64_t> usual_sizes(const Graph& graph, const SizePreference& preference) {
  const bool has_volume = std::ranges::any_of(graph.inputs(), is_free_volume);
  if (preference.only)
    return {has_volume ? std::min(*preference.only, kSizesOfVolumes[0] - 1) : *preference.only};
  const auto rotated = [&](std::vector<int64_t> sizes) {
    std::rotate(sizes.begin(), sizes.begin() + preference.skipped % sizes.size(), sizes.end());
    return sizes;
  };
  std::vector<int64_t> sizes = rotated({std::begin(kUsualSizes), std::end(kUsualSizes)});
  if (has_volume) {
    const std::vector<int64_t> small = rotated({std::begin(kSizesOfVolumes), std::end(kSizesOfVolumes)});
    sizes.insert(sizes.begin(), small.begin(), small.end());
  }
  return sizes;
}

// Assignments of sizes near `usual`, following the common ways in which dimensions depend on each other.
std::vector<FreeSizes> patterns(const FreeNames& names, int64_t batch, int64_t usual, bool unequal) {
  FreeSizes equal;
  for (const std::string& name : names.batches) equal[name] = batch;
  for (const std::string& name : names.others) equal[name] = usual;
  FreeSizes spread = equal;
  const int64_t stride = step_from(usual);
  for (size_t i = 0; i < names.others.size(); ++i)
    spread[names.others[i]] += stride * static_cast<int64_t>(i % kMostNamesToVary);

  std::vector<FreeSizes> found;
  if (unequal && batch > 1) {
    FreeSizes& all_spread = found.emplace_back(spread);
    for (size_t i = 0; i < names.batches.size(); ++i)
      all_spread[names.batches[i]] += static_cast<int64_t>(i % kMostNamesToVary);
  }
  if (unequal) {
    found.push_back(spread);
    FreeSizes& alike = found.emplace_back(equal);  // inputs of one shape, such as an image and its mask
    for (const std::string& name : names.others) alike[name] += stride * names.ordinals.at(name);
  }
  const bool varies = names.others.size() <= kMostNamesToVary;
  // One size is the sum of the others, as for an attention mask over past and present tokens.
  for (size_t total = 0; varies && unequal && names.others.size() > 2 && total < names.others.size();
       ++total) {
    int64_t sum = 0;
    for (const std::string& name : names.others) sum += name != names.others[total] ? spread[name] : 0;
    found.emplace_back(spread)[names.others[total]] = sum;
  }
  found.push_back(equal);
  for (size_t i = 0; varies && i < names.others.size(); ++i) {
    found.emplace_back(equal)[names.others[i]] = batch;  // a batch on a later axis, or a single time step
    if (names.others.size() > 2) found.emplace_back(equal)[names.others[i]] = 2 * usual;
  }
  for (auto& [name, size] : found.emplace_back(equal)) size = usual;  // the first axis may not be a batch
  return found;
}

// Which of the dimensions that share a name get another size. Inputs that belong together, such as tokens and
// their mask, tend to be neighbours or to alternate.
std::vector<Keys> ways_to_part(Keys keys, Untying how) {
  if (how == Untying::kFirstIsOne) std::ranges::reverse(keys);
  std::vector<Keys> ways;
  const int64_t count = std::ssize(keys);
  for (const int64_t kept : std::set<int64_t>{1, count / 2, count - 1})
    ways.emplace_back(keys.begin() + kept, keys.end());
  if (how != Untying::kUnequal) std::ranges::reverse(ways);
  if (count > 2) {
    Keys& every_other = ways.emplace_back();
    for (int64_t i = 1; i < count; i += 2) every_other.push_back(keys[i]);
  }
  return ways;
}

// A batch that grows with the height and the width would make a sample huge.
void rename_beside_batch(std::vector<DeclaredDim>& shape) {
  if (shape.size() < 3 || !shape.front().name) return;
  const std::string batch = *shape.front().name;
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (shape[axis].name == batch) shape[axis].name = batch + "?";
  }
}

}  // namespace

void name_free_dimensions(Graph& graph) {
  int count = 0;
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    if (graph.input(position)->has_initializer()) continue;
    Type& type = graph.input_declaration(position).type;
    type = with_dims(type, [&](DeclaredDim& dim) {
      const bool has_name = dim.name && !is_placeholder_name(*dim.name);
      if (dim.size.value_or(-1) < 0 && !has_name) dim = {.name = "?" + std::to_string(count++)};
    });
    if (type.shape) rename_beside_batch(*type.shape);
  }
}

std::vector<FreeSizes> size_candidates(const Graph& graph, const SizePreference& preference) {
  const FreeNames names = free_names(graph);
  std::vector<FreeSizes> candidates;
  for (const int64_t usual : usual_sizes(graph, preference)) {
    for (const int64_t batch : {preference.batch, int64_t{1}}) {
      for (FreeSizes& sizes : patterns(names, batch, usual, preference.unequal)) {
        if (std::ranges::count(candidates, sizes) == 0) candidates.push_back(std::move(sizes));
      }
    }
  }
  return candidates;
}

std::optional<FreeSizes> untie(const Graph& graph, const FreeSizes& sizes, Untying how,
                               const std::function<bool(const FreeSizes&)>& accepts) {
  std::map<std::string, Keys> keys_by_name;
  for (size_t position = 0; position < graph.inputs().size(); ++position) {
    size_t axis = 0;
    with_dims(graph.inputs()[position].declared.type, [&](const DeclaredDim& dim) {
      if (dim.name && sizes.contains(*dim.name)) keys_by_name[*dim.name].push_back(own_key(position, axis));
      ++axis;
    });
  }
  std::optional<FreeSizes> untied;
  int trials = 0;
  for (const auto& [name, keys] : keys_by_name) {
    const int64_t size = sizes.at(name);
    if (keys.size() < 2 || size == 1) continue;
    for (const Keys& changed : ways_to_part(keys, how)) {
      if (++trials > kMostUntyings) return untied;
      FreeSizes trial = untied.value_or(sizes);
      for (const std::string& key : changed)
        trial[key] = how == Untying::kUnequal ? size + step_from(size) : 1;
      if (!accepts(trial)) continue;
      untied = std::move(trial);
      break;
    }
  }
  return untied;
}

Type with_sizes(Type type, size_t position, const FreeSizes& sizes) {
  size_t axis = 0;
  return with_dims(std::move(type), [&](DeclaredDim& dim) {
    auto entry = sizes.find(own_key(position, axis++));
    if (entry == sizes.end() && dim.name) entry = sizes.find(*dim.name);
    if (entry != sizes.end()) dim = {.size = entry->second};
  });
}

}  // namespace nnferry
