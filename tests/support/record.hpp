#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/text.hpp"

namespace sbx::test {

// JSON that sbx printed, read without the JSON library's heavy header. A PATH is like "policy/files/0".
// Bad JSON or a missing field throws.
class Record {
 public:
  explicit Record(std::string json) : json_(std::move(json)) {}
  static std::vector<Record> lines(std::string_view text);

  bool has(std::string_view path) const;
  // A string's value; anything else as JSON: "null", "true", "3", "[]".
  std::string operator[](std::string_view path) const;
  std::vector<Record> items(std::string_view path) const;
  // Each item of a list, or FIELD of each.
  Strings texts(std::string_view path, std::string_view field = {}) const;

 private:
  std::string json_;
};

}  // namespace sbx::test
