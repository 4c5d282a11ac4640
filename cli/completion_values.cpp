#include "cli/completion_values.hpp"

#include "backends/common/backends.hpp"
#include "core/audit/log_reader.hpp"
#include "core/audit/run_record.hpp"
#include "core/changes/box/box.hpp"
#include "core/session/sessions.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"
#include "policy/config/profiles.hpp"
#include "policy/tools/tools.hpp"

namespace sbx {
namespace {

Strings recent_runs() {
  constexpr std::uint64_t runs_offered = 50;
  Strings references{"last"};
  try {
    LogReader(audit_directory(current_caller())).each_run({.limit = runs_offered}, [&](const Json& run) {
      if (std::string name = text_field(run, "name"); !name.empty()) references.push_back(std::move(name));
      references.push_back(text_field(run, "id"));
    });
  } catch (const Error&) {
    // A message would land in the middle of the line being typed. The command itself will give it.
    return {"last"};
  }
  return references;
}

}  // namespace

Strings completion_values(std::string_view placeholder) {
  Strings values;
  if (placeholder == "PROFILE")
    values.assign(std::begin(config::profile_names), std::end(config::profile_names));
  if (placeholder == "RUN") values = recent_runs();
  if (placeholder == "HOST[:PORT]") {
    for (const std::string_view set : tools::all<&tools::Tool::host_set>())
      values.insert(values.end(), {std::string(set), cat(set, ":read")});
  }
  if (placeholder == "BOX") {
    for (const box::BoxInfo& info : box::list_boxes(current_caller().state_dir)) values.push_back(info.name);
  }
  if (placeholder == "SESSION") {
    for (const auto& live : session::live_sessions(current_caller().state_dir)) values.push_back(live.name);
  }
  if (placeholder == "BACKEND") {
    values.emplace_back("auto");
    for (const Backend* backend : all_backends()) values.emplace_back(backend->name);
  }
  return values;
}

}  // namespace sbx
