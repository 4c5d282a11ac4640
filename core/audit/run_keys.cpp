#include "core/audit/run_keys.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"

namespace sbx {
namespace {

struct KeyedFacts {
  std::string id, name, workspace, program, risk, backend, started, via, session;
  Strings tags;
};

void add_key(Strings& keys, RunKey kind, std::string_view value) {
  if (!value.empty()) keys.push_back(run_key(kind, value));
}

Strings fact_keys(const KeyedFacts& facts) {
  Strings keys;
  keys.reserve(12 + 2 * facts.tags.size());
  keys.push_back(run_key(RunKey::any));
  keys.push_back(run_key(RunKey::workspace, facts.workspace));
  keys.push_back(day_key(parse_time(facts.started).value_or(Time())));
  if (facts.via == "undo" || facts.via == "box" || facts.via == "session")
    keys.push_back(run_key(RunKey::own));
  add_key(keys, RunKey::id, facts.id);
  add_key(keys, RunKey::name, facts.name);
  add_key(keys, RunKey::session, facts.session);
  add_key(keys, RunKey::risk, facts.risk);
  add_key(keys, RunKey::backend, facts.backend);
  add_key(keys, RunKey::program, base_name(facts.program));
  for (const std::string& tag : facts.tags) {
    add_key(keys, RunKey::tag, tag);
    add_key(keys, RunKey::tag, tag.substr(0, tag.find('=')));
  }
  return keys;
}

void add_end_keys(Strings& keys, std::string_view outcome, std::optional<std::int64_t> exit_code,
                  bool needs_attention) {
  if (needs_attention) keys.push_back(run_key(RunKey::attention));
  add_key(keys, RunKey::outcome, outcome);
  if (!is_unfinished_outcome(outcome) && exit_code != 0) keys.push_back(run_key(RunKey::failed));
}

}  // namespace

std::string run_key(RunKey kind, std::string_view value) {
  constexpr std::string_view names[] = {"any",     "id",      "name",    "workspace", "program", "risk",
                                        "outcome", "backend", "tag",     "failed",    "day",     "attention",
                                        "own",     "session", "started", "reached",   "file"};
  constexpr std::size_t longest_value = 32;
  const std::string_view name = names[static_cast<std::size_t>(kind)];
  if (value.size() <= longest_value && is_utf8(value)) return cat(name, '=', value);
  return cat(name, '#', sha256_hex(value).substr(0, longest_value));
}

std::string day_key(Time time) {
  constexpr std::int64_t first = 10'000'000;
  const std::int64_t day = std::chrono::floor<std::chrono::days>(time).time_since_epoch().count();
  return run_key(RunKey::day, cat(first + std::clamp<std::int64_t>(day, 0, first)));
}

Strings keys_of(const Json& record) {
  const Strings argv = list_field(record, "argv");
  Strings keys =
      fact_keys({text_field(record, "id"), text_field(record, "name"), text_field(record, "workspace"),
                 argv.empty() ? "" : argv[0], text_field(record, "risk"), text_field(record, "backend"),
                 text_field(record, "started"), text_field(record, "via"), text_field(record, "session"),
                 table_field(record, "tags")});
  add_end_keys(keys, text_field(record, "outcome"), number_field(record, "exit_code"),
               !list_field(record, "attention").empty());
  return keys;
}

Strings keys_of_facts(const RecordView& facts) {
  return fact_keys({facts.text("run"), facts.text("name"), facts.text("workspace"), facts.first_of("argv"),
                    facts.text("risk"), facts.text("backend"), facts.text("started"), facts.text("via"),
                    facts.text("session"), facts.table("tags")});
}

Strings keys_of_end(const RecordView& end) {
  Strings keys;
  add_end_keys(keys, end.text("outcome"), end.number("exit_code"), end.has_items("attention"));
  return keys;
}

Strings keys_of_event(const RecordView& event) {
  const std::string type = event.text("type");
  Strings keys;
  // The command itself is known by its facts.
  if (type == "exec" && event.is_true("allowed") && event.number("id") != 1) {
    for (const std::string& name : {event.text("path"), event.first_of("argv")})
      add_key(keys, RunKey::started, base_name(name));
  }
  if (type == "net" && event.is_true("allowed") && !event.has("inbound") && event.number("port")) {
    add_key(keys, RunKey::reached, event.text("host"));
    add_key(keys, RunKey::reached, cat(event.text("host"), ':', *event.number("port")));
  }
  if (type != "change") return keys;
  keys.push_back(run_key(RunKey::file));
  for (const std::string& path : {event.text("path"), event.text("from")}) {
    for (const std::string_view name : split(path, '/')) {
      add_key(keys, RunKey::file, name);
      if (mentions(name, ".")) add_key(keys, RunKey::file, name.substr(name.rfind('.')));
    }
  }
  return keys;
}

Strings keys_for_glob(std::string_view pattern) {
  Strings keys{run_key(RunKey::file)};
  for (const std::string_view name : split(pattern, '/')) {
    const std::string_view extension = name.substr(std::min(name.rfind('.'), name.size()));
    if (!has_wildcard(name)) {
      add_key(keys, RunKey::file, unescape_glob(name));
    } else if (extension.find_first_of("*?[]\\") == std::string_view::npos) {
      add_key(keys, RunKey::file, extension);
    }
  }
  return keys;
}

bool satisfies(const Strings& keys, const std::vector<Strings>& wanted) {
  return std::ranges::all_of(
      wanted, [&keys](const Strings& any) { return std::ranges::find_first_of(keys, any) != keys.end(); });
}

std::int64_t place_in_run(const RecordView& event) {
  return event.number("was_seq").value_or(event.number("seq").value_or(0));
}

}  // namespace sbx
