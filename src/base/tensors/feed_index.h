#pragma once

#include <string_view>
#include <unordered_map>

#include "base/tensors/datum.h"

namespace nnferry {

// A hash index for `find_named`, so that looking up every input is not quadratic. The feeds must outlive it.
class FeedIndex {
 public:
  explicit FeedIndex(const Feeds& feeds) {
    for (const NamedDatum& feed : feeds) data_.emplace(feed.name, &feed.datum);
  }

  const Datum* find(std::string_view name) const {
    const auto entry = data_.find(name);
    return entry != data_.end() ? entry->second : nullptr;
  }

 private:
  std::unordered_map<std::string_view, const Datum*> data_;
};

}  // namespace nnferry
