#include "symbolic/equalities.h"

namespace nnferry {
namespace {

thread_local EqualityLog* newest_log = nullptr;

}  // namespace

EqualityLog::EqualityLog() : outer_(std::exchange(newest_log, this)) {}

EqualityLog::~EqualityLog() { newest_log = outer_; }

void EqualityLog::record(const Dim& a, const Dim& b) {
  if (newest_log != nullptr && a != b) newest_log->pairs_.emplace_back(a, b);
}

}  // namespace nnferry
