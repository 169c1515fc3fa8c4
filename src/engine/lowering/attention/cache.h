#pragma once

#include <initializer_list>

#include "engine/lowering/attention/heads.h"

// Key-value caches, whose rows lie along their second last axis.
namespace nnferry::engine {

// Zero if it is omitted.
int64_t cached_rows(const StageBuilder& stage, const Value* past);

// Whether the lengths of an attention node are left to the run. That is declined unless they are those of all
// its `caches` and of the keys in its `masks`, and of nothing else.
OrDecline<bool> has_growing_cache(const StageBuilder& stage, const Node& node,
                                  std::initializer_list<size_t> caches, std::initializer_list<size_t> masks);

// Where a step finds the cached rows, and where it writes them with the new ones.
struct CacheSlots {
  runtime::Slot past;  // empty if `present` holds its rows already
  runtime::Slot present;
  int64_t rows = 0;  // of the past
  bool grows = false;

  // `present` has that many floats, and need not be used. See StageBuilder::continue_cache for `last_keys`.
  static CacheSlots open(StageBuilder& stage, const Value* past, const Value* present, int64_t floats,
                         const Value* last_keys = nullptr);
  // Adds the step for new rows of the form [batch, heads, length, size], and returns all rows.
  StridedSlot append(StageBuilder& stage, const StridedSlot& fresh) const;
};

// The rows of `past`, if that is given, and then the fresh ones. They are also `present`, if that is used.
StridedSlot after_past(StageBuilder& stage, const StridedSlot& fresh, const Value* past,
                       const Value* present);

}  // namespace nnferry::engine
