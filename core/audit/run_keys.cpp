#include "core/audit/run_keys.hpp"

#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"

namespace sbx {
namespace {

struct KeyedFacts {
  std::string id, name, workspace, program, risk, backend;
  Strings tags;
};

void add_key(Strings& keys, RunKey kind, std::string_view value) {
  if (!value.empty()) keys.push_back(run_key(kind, value));
}

Strings fact_keys(const KeyedFacts& facts) {
  Strings keys;
  keys.reserve(9 + 2 * facts.tags.size());
  keys.push_back(run_key(RunKey::any));
  keys.push_back(run_key(RunKey::workspace, facts.workspace));
  add_key(keys, RunKey::id, facts.id);
  add_key(keys, RunKey::name, facts.name);
  add_key(keys, RunKey::risk, facts.risk);
  add_key(keys, RunKey::backend, facts.backend);
  add_key(keys, RunKey::program, base_name(facts.program));
  for (const std::string& tag : facts.tags) {
    add_key(keys, RunKey::tag, tag);
    add_key(keys, RunKey::tag, tag.substr(0, tag.find('=')));
  }
  return keys;
}

void add_end_keys(Strings& keys, std::string_view outcome, std::optional<std::int64_t> exit_code) {
  add_key(keys, RunKey::outcome, outcome);
  if (!is_unfinished_outcome(outcome) && exit_code != 0) keys.push_back(run_key(RunKey::failed));
}

}  // namespace

std::string run_key(RunKey kind, std::string_view value) {
  constexpr std::string_view names[] = {"any",  "id",      "name",    "workspace", "program",
                                        "risk", "outcome", "backend", "tag",       "failed"};
  constexpr std::size_t longest_value = 32;
  const std::string_view name = names[static_cast<std::size_t>(kind)];
  if (value.size() <= longest_value && is_utf8(value)) return cat(name, '=', value);
  return cat(name, '#', sha256_hex(value).substr(0, longest_value));
}

Strings keys_of(const Json& record) {
  const Strings argv = list_field(record, "argv");
  Strings keys =
      fact_keys({text_field(record, "id"), text_field(record, "name"), text_field(record, "workspace"),
                 argv.empty() ? "" : argv[0], text_field(record, "risk"), text_field(record, "backend"),
                 table_field(record, "tags")});
  add_end_keys(keys, text_field(record, "outcome"), number_field(record, "exit_code"));
  return keys;
}

Strings keys_of_facts(const RecordView& facts) {
  return fact_keys({facts.text("run"), facts.text("name"), facts.text("workspace"), facts.first_of("argv"),
                    facts.text("risk"), facts.text("backend"), facts.table("tags")});
}

Strings keys_of_end(const RecordView& end) {
  Strings keys;
  add_end_keys(keys, end.text("outcome"), end.number("exit_code"));
  return keys;
}

}  // namespace sbx
