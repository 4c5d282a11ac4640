#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/text.hpp"

namespace sbx {

// The fields of a stored record, found in place, for passes over the whole log: building a JSON tree takes
// ten times as long. Gives what the functions of run_record.hpp give, and calls them for all but plain text.
class RecordView {
 public:
  // False, and no fields, unless RECORD has the outline of a JSON object. RECORD must outlive its use.
  bool read(std::string_view record);

  bool has(std::string_view key) const { return !raw(key).empty(); }
  bool is_true(std::string_view key) const { return raw(key) == "true"; }
  bool has_items(std::string_view key) const { return raw(key).starts_with("[\""); }
  std::optional<std::int64_t> number(std::string_view key) const;
  std::string text(std::string_view key) const;
  // The first item of a list.
  std::string first_of(std::string_view key) const;
  Strings table(std::string_view key) const;

 private:
  struct Field {
    std::string_view key, value;
  };

  bool read_fields(std::string_view rest);
  std::string_view raw(std::string_view key) const;
  bool is_encoded(std::string_view key) const { return has_encoded_ && has(cat(key, "_base64")); }

  std::string_view record_;
  std::vector<Field> fields_;
  bool has_encoded_ = false;
};

}  // namespace sbx
