#include "policy/risk/query.hpp"

#include <cctype>

#include "core/base/text.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/word_list.hpp"

namespace sbx::judging {
namespace {

constexpr Hazard every_row{"database.every-row", Risk::high, "deletes or overwrites every row of a table"};
constexpr Hazard administers{"database.administer", Risk::high, "changes a database's accounts or stops it"};

// In lower case, with single spaces, and without comments or what is in quotes.
std::string bare_statements(std::string_view text) {
  std::string bare;
  const auto skip_past = [&text](std::string_view end) {
    const std::size_t at = text.find(end, end.size());
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
  };
  while (!text.empty()) {
    char c = ' ';
    if (text[0] == '\'' || text[0] == '"') {
      c = '?';
      skip_past(text.substr(0, 1));
    } else if (text.starts_with("--")) {
      skip_past("\n");
    } else if (text.starts_with("/*")) {
      skip_past("*/");
    } else {
      const auto byte = static_cast<unsigned char>(text[0]);
      if (std::isspace(byte) == 0) c = static_cast<char>(std::tolower(byte));
      text.remove_prefix(1);
    }
    if (c != ' ' || !bare.ends_with(' ')) bare += c;
  }
  return bare;
}

const Hazard* hazard_of_statement(std::string_view statement) {
  std::string_view rest = statement;
  const std::string_view verb = take_item(rest);
  if (has_item("drop truncate flushall flushdb", verb)) return &hazard::drops_data;
  if (verb == "alter" && (mentions(rest, " drop ") || mentions(rest, " truncate ")))
    return &hazard::drops_data;
  if ((verb == "delete" || verb == "update") && !rest.empty()) {
    const std::size_t where = rest.find(" where");
    const bool limited =
        where != std::string_view::npos && !has_item("1|1=1|1 = 1|true", trim(rest.substr(where + 6)), '|');
    if (!limited) return &every_row;
  }
  if (has_item("grant revoke shutdown", verb)) return &administers;
  if (verb == "alter" && has_item("user role system", take_item(rest))) return &administers;
  return nullptr;
}

}  // namespace

const Hazard* hazard_of_query(std::string_view statements) {
  const std::string bare = bare_statements(statements);
  const std::string packed = replace_all(bare, " ", "");
  const auto calls = [&packed](std::string_view method) { return mentions(packed, method); };
  if (any_item(".drop( .dropdatabase( .dropallusers(", ' ', calls)) return &hazard::drops_data;
  if (any_item(".deletemany({}) .deletemany() .remove({}) .updatemany({},", ' ', calls)) return &every_row;
  for (const std::string_view statement : split(bare, ';')) {
    if (const Hazard* found = hazard_of_statement(trim(statement))) return found;
  }
  return nullptr;
}

}  // namespace sbx::judging
