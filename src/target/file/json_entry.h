#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nnferry::target {

// A value of a JSON document that knows where it lies, so that each mistake names its key. The accessors fail
// on a value of another kind.
class JsonEntry {
 public:
  enum class Type { kNull, kFlag, kNumber, kText, kList, kObject };

  // Skips comments. Fails on wrong syntax, and on a key that an object has twice.
  static JsonEntry parse(std::string_view text);

  bool is(Type type) const { return type_ == type; }
  const std::string& key() const { return key_; }  // within its object

  bool flag() const;
  double number() const;
  int whole_number() const;  // from 0 on
  const std::string& text() const;
  const std::vector<JsonEntry>& items() const;
  const std::vector<JsonEntry>& members() const;
  const JsonEntry* member(std::string_view key) const;  // or null

  // Fails on a member of any other key.
  void allow_keys(std::span<const std::string> keys) const;
  [[noreturn]] void reject(const std::string& what, const std::string& remedy = {}) const;

 private:
  class Reader;
  void expect(Type type, std::string_view description) const;

  Type type_ = Type::kNull;
  std::string key_;
  std::string path_;  // "operators.Add[1].types"
  double number_ = 0;
  std::string text_;
  std::vector<JsonEntry> children_;
};

}  // namespace nnferry::target
