#include "base/budget.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <utility>

#include "base/codes.h"
#include "base/interrupt.h"
#include "base/options.h"
#include "base/process/process_limits.h"

namespace nnferry {

struct MemoryBudget::Account {
  int64_t limit = 0;  // zero in the account of the process
  std::atomic<int64_t> held = 0;
};

namespace {

using Account = MemoryBudget::Account;

// Small models never ask the system for its limits.
constexpr double kAlwaysAvailable = 16 << 20;
// The rest is for the program, the graph and the kernels' scratch.
constexpr double kShareOfUsableMemory = 0.9;

constinit Account process_account;
constinit const std::shared_ptr<Account> no_account;
thread_local const std::shared_ptr<Account>* scoped_account = &no_account;
thread_local WorkBudget* innermost_work = nullptr;

Account& or_process(const std::shared_ptr<Account>& account) { return account ? *account : process_account; }

double limit_of(const Account& account) {
  if (account.limit > 0) return static_cast<double>(account.limit);
  // Not a lazily initialized static, since a fork could leave its lock held.
  static constinit std::atomic<double> limit = 0;
  if (limit == 0) limit = kShareOfUsableMemory * usable_memory();
  return limit;
}

bool fits(const Account& account, double bytes) {
  const double total = static_cast<double>(account.held.load(std::memory_order_relaxed)) + bytes;
  return (account.limit == 0 && total <= kAlwaysAvailable) || total <= limit_of(account);
}

std::string size_text(double bytes) {
  constexpr const char* kUnits[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < std::size(kUnits); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

void require_room(const Account& account, double bytes) {
  if (fits(account, bytes)) return;
  throw TooCostly(
      {.what = fmt::format("it needs {} more memory, with {} of a budget of {} in use", size_text(bytes),
                           size_text(static_cast<double>(account.held)), size_text(limit_of(account))),
       .remedy = advise("use smaller inputs, or raise the budget with {}", Option::kMaxMemory),
       .code = Code::kTooCostly});
}

}  // namespace

TooCostly::TooCostly(Problem problem) : problem_(std::move(problem)), text_(problem_.text()) {}

TooCostly TooCostly::at(const Place& where) const {
  return problem_.where.text.empty() ? TooCostly(problem_.at(where)) : *this;
}

MemoryBudget::MemoryBudget(int64_t bytes) : account_(*scoped_account) {
  require(bytes >= 0, "the memory budget is {} bytes; give a positive number, or 0 for the default", bytes);
  if (bytes == 0) return;
  account_ = std::make_shared<Account>();
  account_->limit = bytes;
}

MemoryScope::MemoryScope(MemoryBudget budget)
    : budget_(std::move(budget)), outer_(std::exchange(scoped_account, &budget_.account_)) {}

MemoryScope::~MemoryScope() { scoped_account = outer_; }

void MemoryCharge::add(double bytes) {
  if (bytes_ == 0) account_ = *scoped_account;
  Account& account = or_process(account_);
  require_room(account, bytes);
  account.held.fetch_add(static_cast<int64_t>(bytes), std::memory_order_relaxed);
  bytes_ += static_cast<int64_t>(bytes);
}

void MemoryCharge::release() {
  if (bytes_ != 0) or_process(account_).held.fetch_sub(std::exchange(bytes_, 0), std::memory_order_relaxed);
}

void require_memory(double bytes) { require_room(or_process(*scoped_account), bytes); }

bool has_memory_for(double bytes) { return fits(or_process(*scoped_account), bytes); }

WorkBudget::WorkBudget(double total, double per_node)
    : total_(total), per_node_(per_node), outer_(std::exchange(innermost_work, this)) {
  if (outer_ == nullptr) return;
  total_ = std::min(total_, outer_->total_ - outer_->spent_);
  per_node_ = std::min(per_node_, outer_->per_node_);
}

WorkBudget::~WorkBudget() {
  innermost_work = outer_;
  if (outer_ != nullptr) outer_->spent_ += spent_;
}

WorkBudget WorkBudget::for_one_node() {
  return WorkBudget(innermost_work != nullptr ? innermost_work->per_node_ : kUnlimitedWork);
}

bool WorkBudget::is_set() { return innermost_work != nullptr && innermost_work->total_ < kUnlimitedWork; }

void require_work(double work) {
  if (innermost_work == nullptr || innermost_work->spent_ + work <= innermost_work->total_) return;
  throw TooCostly({.what = "it did not finish within the budget of work",
                   .remedy = fmt::format("give smaller {} or {}, or compare with `nnferry run -o` and "
                                         "`nnferry run --expect`, which have no such budget",
                                         Option::kInputs, Option::kShape),
                   .code = Code::kTooCostly});
}

void spend_work(double work) {
  poll_interrupt();
  require_work(work);
  if (innermost_work != nullptr) innermost_work->spent_ += work;
}

int64_t affordable(int64_t count, int64_t element_size) {
  require(count >= 0, "a size of {} is out of range", count);
  require_memory(static_cast<double>(count) * static_cast<double>(element_size));
  require_work(static_cast<double>(count));
  spend_work(static_cast<double>(count) * kWorkOfAProduct);
  return count;
}

}  // namespace nnferry
