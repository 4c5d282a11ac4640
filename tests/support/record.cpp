#include "tests/support/record.hpp"

#include <nlohmann/json.hpp>

#include "core/base/error.hpp"

namespace sbx::test {
namespace {

nlohmann::json::json_pointer pointer_to(std::string_view path) {
  return nlohmann::json::json_pointer(path.empty() ? "" : cat('/', path));
}

nlohmann::json field_of(const std::string& json, std::string_view path) {
  const nlohmann::json whole = nlohmann::json::parse(json, nullptr, false);
  if (whole.is_discarded()) throw Error(cat("not JSON: \"", json, '"'));
  if (!path.empty() && !whole.contains(pointer_to(path))) throw Error(cat("no ", path, " in ", json));
  return whole.at(pointer_to(path));
}

}  // namespace

std::vector<Record> Record::lines(std::string_view text) {
  std::vector<Record> records;
  for (const std::string_view line : split(trim(text), '\n')) records.emplace_back(std::string(line));
  return records;
}

bool Record::has(std::string_view path) const { return field_of(json_, "").contains(pointer_to(path)); }

std::string Record::operator[](std::string_view path) const {
  const nlohmann::json value = field_of(json_, path);
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::vector<Record> Record::items(std::string_view path) const {
  const nlohmann::json list = field_of(json_, path);
  if (!list.is_array()) throw Error(cat(path, " is no list in ", json_));
  std::vector<Record> records;
  for (const nlohmann::json& item : list) records.emplace_back(item.dump());
  return records;
}

Strings Record::texts(std::string_view path, std::string_view field) const {
  Strings values;
  for (const Record& item : items(path)) values.push_back(item[field]);
  return values;
}

}  // namespace sbx::test
