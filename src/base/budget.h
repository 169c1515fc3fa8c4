#pragma once

// Budgets for memory and for work. Both count what a model asks for, never seconds or pages, so a run that
// exceeds one always stops at the same point.

#include <cstdint>
#include <exception>
#include <limits>
#include <memory>
#include <string>

#include "base/error.h"

namespace nnferry {

// Thrown when a budget runs out. It is not an Error: it says nothing about the model, and code that falls
// back after an Error must not catch it.
class TooCostly : public std::exception {
 public:
  explicit TooCostly(Problem problem);

  const Problem& problem() const { return problem_; }
  const char* what() const noexcept override { return text_.c_str(); }
  // Adds the place unless there is one already, as `Error::at` does.
  TooCostly at(const Place& where) const;

 private:
  Problem problem_;
  std::string text_;
};

// How many bytes tensors, sequences, arenas and packed weights may hold together. Mapped files do not count.
// Copies of a budget share one account.
class MemoryBudget {
 public:
  struct Account;

  // Zero means this thread's current budget. Outside any MemoryScope, that is the budget of the process.
  explicit MemoryBudget(int64_t bytes);

 private:
  friend class MemoryScope;
  std::shared_ptr<Account> account_;
};

// While it lives, memory that its thread allocates is charged to `budget`.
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

// Counts bytes against this thread's budget until it is destroyed, which may happen on any thread.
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
  std::shared_ptr<MemoryBudget::Account> account_;  // null for the account of the process
  int64_t bytes_ = 0;
};

// Throws TooCostly unless the budget has that many bytes left. Amounts are doubles so that they cannot
// overflow.
void require_memory(double bytes);
bool has_memory_for(double bytes);

// The unit of work is one element that a reference kernel computes.
inline constexpr double kWorkOfAStep = 2'000;  // to run a node or enter a body
inline constexpr double kWorkOfARead = 1.0 / 4;
inline constexpr double kWorkOfAProduct = 1.0 / 8;
inline constexpr double kWorkOfAFastProduct = 1.0 / 128;
// Constant folding may spend this much on one node, including its subgraphs, plus this many passes over the
// node's operands.
inline constexpr double kMaxFoldingWork = 1 << 25;
inline constexpr double kPassesOverOperands = 16;
inline constexpr double kUnlimitedWork = std::numeric_limits<double>::infinity();

// While it lives, its thread may do `total` work, and at most `per_node` in one node including its subgraphs.
// Enclosing budgets still apply. Without any budget, work is unlimited.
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
// Call it before doing the work. Throws TooCostly if that much is not left, and polls for an interrupt.
void spend_work(double work);

// The product of the counts, as a double so that it cannot overflow.
template <class... Counts>
double times(Counts... counts) {
  return (static_cast<double>(counts) * ...);
}

// Call it before allocating a buffer. Returns `count`, or throws TooCostly if so many elements exceed the
// budget for memory or for work.
int64_t affordable(int64_t count, int64_t element_size);
template <class T>
int64_t affordable(int64_t count) {
  return affordable(count, sizeof(T));
}

}  // namespace nnferry
