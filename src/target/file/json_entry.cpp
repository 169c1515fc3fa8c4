#include "target/file/json_entry.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/near_names.h"
#include "base/text.h"

namespace nnferry::target {

class JsonEntry::Reader final : public nlohmann::json::json_sax_t {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  bool null() override { return add(Type::kNull); }
  bool boolean(bool value) override { return add(Type::kFlag, value ? 1 : 0); }
  bool number_integer(number_integer_t value) override {
    return add(Type::kNumber, static_cast<double>(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return add(Type::kNumber, static_cast<double>(value));
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    return add(Type::kNumber, value);
  }
  bool string(string_t& value) override { return add(Type::kText, 0, value); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(size_t /*size*/) override { return add(Type::kObject); }
  bool start_array(size_t /*size*/) override { return add(Type::kList); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& value) override {
    const JsonEntry& object = *open_.back();
    if (value.size() > kMaxKeyLength)
      object.reject(fmt::format("a key is longer than {} bytes", kMaxKeyLength));
    if (object.children_.size() == kMaxMembers)
      object.reject(fmt::format("it has more than {} keys", kMaxMembers));
    if (const JsonEntry* earlier = object.member(value)) earlier->reject("the key appears twice");
    key_ = value;
    return true;
  }

  // `position` counts the bytes that were read, up to the wrong one.
  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    constexpr size_t kShownLength = 20;
    const std::string_view before = text_.substr(0, position > 0 ? position - 1 : 0);
    const int64_t line = 1 + std::ranges::count(before, '\n');
    if (position > text_.size()) fail("it is not JSON: it ends too early, in line {}", line);
    const char wrong = text_[before.size()];
    require(!trim(before).ends_with(',') || (wrong != '}' && wrong != ']'),
            "it is not JSON: a comma stands before the '{}' in line {}; remove it", wrong, line);
    const size_t start = std::max(before.rfind('\n') + 1, position - std::min(position, kShownLength));
    fail("it is not JSON: line {} goes wrong at the end of {}", line,
         quote(trim(text_.substr(start, position - start))));
  }

  JsonEntry root;

 private:
  static constexpr size_t kMaxDepth = 16;
  static constexpr size_t kMaxMembers = 4096;
  static constexpr size_t kMaxKeyLength = 256;

  bool add(Type type, double number = 0, const std::string& text = {}) {
    JsonEntry& entry = open_.empty() ? root : add_child(*open_.back());
    entry.type_ = type;
    entry.number_ = number;
    entry.text_ = text;
    if (type == Type::kList || type == Type::kObject) open_.push_back(&entry);
    if (open_.size() > kMaxDepth) entry.reject("it is nested too deeply");
    return true;
  }

  JsonEntry& add_child(JsonEntry& parent) const {
    JsonEntry& child = parent.children_.emplace_back();
    if (parent.is(Type::kList)) {
      child.path_ = fmt::format("{}[{}]", parent.path_, parent.children_.size() - 1);
    } else {
      child.key_ = key_;
      child.path_ = &parent == &root ? key_ : parent.path_ + "." + key_;
    }
    return child;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  std::string_view text_;
  std::vector<JsonEntry*> open_;
  std::string key_;
};

JsonEntry JsonEntry::parse(std::string_view text) {
  constexpr size_t kMaxBytes = 1 << 20;
  require(text.size() <= kMaxBytes, "it is larger than 1 MiB, which no profile is");
  // Windows PowerShell writes this for `>`.
  require(!text.starts_with("\xFF\xFE") && !text.starts_with("\xFE\xFF"), "it is UTF-16; save it as UTF-8");
  Reader reader(text);
  nlohmann::json::sax_parse(text, &reader, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  return std::move(reader.root);
}

bool JsonEntry::flag() const {
  expect(Type::kFlag, "true or false");
  return number_ != 0;
}

double JsonEntry::number() const {
  expect(Type::kNumber, "a number");
  return number_;
}

int JsonEntry::whole_number() const {
  constexpr double kLargest = 1e9;
  if (!is(Type::kNumber) || number_ < 0 || number_ > kLargest || number_ != std::floor(number_))
    reject("expected a whole number from 0 on");
  return static_cast<int>(number_);
}

const std::string& JsonEntry::text() const {
  expect(Type::kText, "a string");
  return text_;
}

const std::vector<JsonEntry>& JsonEntry::items() const {
  expect(Type::kList, "a list");
  return children_;
}

const std::vector<JsonEntry>& JsonEntry::members() const {
  expect(Type::kObject, "an object");
  return children_;
}

const JsonEntry* JsonEntry::member(std::string_view key) const {
  const auto found = std::ranges::find(members(), key, &JsonEntry::key_);
  return found != children_.end() ? &*found : nullptr;
}

void JsonEntry::allow_keys(std::span<const std::string> keys) const {
  for (const JsonEntry& entry : members()) {
    if (std::ranges::count(keys, entry.key_) > 0) continue;
    const std::string near = suggest_names(entry.key_, keys);
    entry.reject("there is no such key", near.empty() ? "the keys here are " + join(keys) : near);
  }
}

void JsonEntry::reject(const std::string& what, const std::string& remedy) const {
  throw Error(ErrorKind::kBadInput, path_.empty() ? what : fmt::format("key {}: {}", quote(path_), what),
              remedy);
}

void JsonEntry::expect(Type type, std::string_view description) const {
  if (!is(type)) reject(fmt::format("expected {}", description));
}

}  // namespace nnferry::target
