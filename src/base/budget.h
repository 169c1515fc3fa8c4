#pragma once

// Budgets of memory and of work. Both count what a model asks for, never seconds or pages, so that a run
// ends at the same point every time.

#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <string>

#include "base/error.h"

namespace nnferry {

// A budget has run out. That says nothing about the model, so it is no Error, which a fallback would catch.
class TooCostly : public std::exception {
 public:
  explicit TooCostly(Problem problem);

  const Problem& problem() const { return problem_; }
  const char* what() const noexcept override { return text_.c_str(); }
  // As for an Error, the innermost place wins.
  TooCostly at(const Place& where) const;

 private:
  Problem problem_;
  std::string text_;
};

// The bytes that tensors, sequences, arenas and packed weights may hold together. Mapped files are free.
// Copies share one account.
class MemoryBudget {
 public:
  struct Account;

  // Zero stands for this thread's budget, which outside any scope is the one of the whole process.
  explicit MemoryBudget(int64_t bytes);

 private:
  friend class MemoryScope;
  std::shared_ptr<Account> account_;
};

// While it lives, its thread draws on `budget`.
class MemoryScope {
 public:
  explicit MemoryScope(MemoryBudget budget);
  ~MemoryScope();
  MemoryScope(const MemoryScope&) = delete;
  MemoryScope& operator=(const MemoryScope&) = delete;

 private:
  MemoryBudget budget_;
  const std::shared_ptr<MemoryBudget::Account>* outer_;
};

// Bytes that count against this thread's budget for as long as the charge lives, on whichever thread.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  explicit MemoryCharge(double bytes) { add(bytes); }
  ~MemoryCharge() { release(); }
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;

  void add(double bytes);  // throws TooCostly if they do not fit
  void release();

 private:
  std::shared_ptr<MemoryBudget::Account> account_;  // null for that of the process
  int64_t bytes_ = 0;
};

// Throws TooCostly unless that much fits beside what is charged. Amounts are doubles, which cannot overflow.
void require_memory(double bytes);
bool has_memory_for(double bytes);

// The unit of work is one element that a reference kernel computes.
inline constexpr double kWorkOfAStep = 2'000;  // to run a node or enter a body
inline constexpr double kWorkOfARead = 1.0 / 4;
inline constexpr double kWorkOfAProduct = 1.0 / 8;
inline constexpr double kWorkOfATunedProduct = 1.0 / 128;
// To fold one node, with all that runs in its bodies: this much, and some passes over its operands.
inline constexpr double kMaxFoldingWork = 1 << 25;
inline constexpr double kPassesOverOperands = 16;
inline constexpr double kUnlimitedWork = std::numeric_limits<double>::infinity();

// While it lives, its thread may do `total` work, and `per_node` of it in one node and that node's bodies.
// The budgets around it hold too. Outside any, work is unlimited.
class WorkBudget {
 public:
  explicit WorkBudget(double total, double per_node = kUnlimitedWork);
  ~WorkBudget();
  WorkBudget(const WorkBudget&) = delete;
  WorkBudget& operator=(const WorkBudget&) = delete;

  static WorkBudget for_one_node();
  static bool is_set();

  double spent() const { return spent_; }

 private:
  friend void require_work(double work);
  friend void spend_work(double work);

  double total_;
  double per_node_;
  double spent_ = 0;
  WorkBudget* outer_;
};

// Throws TooCostly unless that much work is left.
void require_work(double work);
// Comes before the work that it counts. It also polls for an interrupt.
void spend_work(double work);

// The product of some counts.
template <class... Counts>
double times(Counts... counts) {
  return (static_cast<double>(counts) * ...);
}

// Returns `count`, once both budgets allow a buffer of so many elements.
int64_t affordable(int64_t count, int64_t element_size);
template <class T>
int64_t affordable(int64_t count) {
  return affordable(count, sizeof(T));
}

}  // namespace nnferry
