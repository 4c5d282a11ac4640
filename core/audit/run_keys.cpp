#include "core/audit/run_keys.hpp"

#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/escape.hpp"
#include "core/base/path.hpp"

namespace sbx {

std::string run_key(RunKey kind, std::string_view value) {
  constexpr std::string_view names[] = {"any",  "id",      "name",    "workspace", "program",
                                        "risk", "outcome", "backend", "tag",       "failed"};
  constexpr std::size_t longest_value = 32;
  const std::string_view name = names[static_cast<std::size_t>(kind)];
  if (value.size() <= longest_value && is_utf8(value)) return cat(name, '=', value);
  return cat(name, '#', sha256_hex(value).substr(0, longest_value));
}

Strings keys_of(const Json& record) {
  Strings keys{run_key(RunKey::any), run_key(RunKey::workspace, text_field(record, "workspace"))};
  const auto add = [&keys](RunKey kind, std::string_view value) {
    if (!value.empty()) keys.push_back(run_key(kind, value));
  };
  add(RunKey::id, text_field(record, "id"));
  add(RunKey::name, text_field(record, "name"));
  add(RunKey::risk, text_field(record, "risk"));
  add(RunKey::outcome, text_field(record, "outcome"));
  add(RunKey::backend, text_field(record, "backend"));
  if (const Strings argv = list_field(record, "argv"); !argv.empty())
    add(RunKey::program, base_name(argv[0]));
  for (const std::string& tag : table_field(record, "tags")) {
    add(RunKey::tag, tag);
    add(RunKey::tag, tag.substr(0, tag.find('=')));
  }
  if (has_failed(record)) keys.push_back(run_key(RunKey::failed));
  return keys;
}

}  // namespace sbx
