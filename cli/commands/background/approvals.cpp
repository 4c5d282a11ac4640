#include <nlohmann/json.hpp>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/commands/audit/run_text.hpp"
#include "core/approval/grants.hpp"
#include "core/audit/other_events.hpp"
#include "core/audit/run_record.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

bool is_of_run(const Ask& ask, const std::string& run) {
  return ask.id == run || (ask.is_waiting && ask.run == run);
}
bool is_of_run(const Grant& grant, const std::string& run) { return grant.id == run; }

// An agent's request for a tool has an id, but no run.
template <typename Item>
Item named_among(const std::vector<Item>& items, const std::string& reference, const Caller& caller,
                 const std::string& lack) {
  const auto has_prefix = [&reference](const Item& item) {
    return !reference.empty() && item.id.starts_with(reference);
  };
  if (reference.size() >= 8 && std::ranges::count_if(items, has_prefix) == 1)
    return *std::ranges::find_if(items, has_prefix);
  const std::string run = resolve_run(LogReader(audit_directory(caller)), reference, caller);
  std::vector<Item> own;
  std::ranges::copy_if(items, std::back_inserter(own),
                       [&run](const Item& item) { return is_of_run(item, run); });
  if (own.size() == 1) return own[0];
  throw Error(own.empty() ? lack : "that run has several requests open",
              "name one that `sbx approvals` lists");
}

Ask ask_named(const Approvals& approvals, const std::string& reference, const Caller& caller) {
  return named_among(approvals.asks(), reference, caller, "that run has no open request for approval");
}

void record_decision(const Decided& decided, const Caller& caller) {
  log_decision("grant", decided, system_audit_policy(caller), caller);
}

Command::Work prepare_approvals_list(const Arguments& arguments) {
  return [as_json = arguments.has("json"), with_refused = arguments.has("all")] {
    const Caller caller = current_caller();
    const Approvals approvals(caller.state_dir);
    const LogReader log(audit_directory(caller));
    Table table({{"RUN"}, {"STATE"}, {"DIRECTORY", false, 1}, {"COMMAND"}});
    const auto show = [&](Json object, const std::string& state, const std::string& directory,
                          const Strings& argv) {
      set_text(object, "cwd", directory);
      set_texts(object, "argv", argv);
      if (as_json) {
        print(to_json_line(object) + '\n');
      } else {
        table.add({{short_id(text_field(object, "id"))}, {state}, {directory}, {shell_join(argv)}});
      }
    };
    for (const Ask& ask : approvals.asks()) {
      const char* state = ask.is_waiting ? "waiting" : "refused";
      if (ask.is_waiting || with_refused)
        show({{"id", ask.id},
              {"state", state},
              {"asked", format_time(ask.asked)},
              {"question", to_utf8(ask.question)}},
             state, ask.directory, ask.argv);
    }
    for (const Grant& grant : approvals.grants()) {
      Json run = Json::object();
      log.each_run({.ids = {grant.id}}, [&run](const Json& record) { run = record; });
      show(
          {{"id", grant.id},
           {"state", "granted"},
           {"expires", format_time(grant.expires)},
           {"repeats", grant.covers_repeats}},
          cat(grant.covers_repeats ? "granted" : "granted once", " until ", format_local_time(grant.expires)),
          text_field(run, "cwd"), list_field(run, "argv"));
    }
    print(table.take_lines());
    return exit_code::yes;
  };
}

Command::Work prepare_approvals_grant(const Arguments& arguments) {
  const std::optional<Duration> repeats_for = duration_from(arguments, "for");
  if (repeats_for && repeats_for->count() == 0)
    throw bad_value("for", *arguments.value("for"), "write a time such as 1h");
  return [reference = arguments.operands[0], repeats_for] {
    const Caller caller = current_caller();
    const Approvals approvals(caller.state_dir);
    const Ask ask = ask_named(approvals, reference, caller);
    const std::string extent = repeats_for ? "for " + format_duration(*repeats_for) : "once";
    record_decision({"granted", ask.id, extent}, caller);
    approvals.grant(ask, repeats_for);
    print(printable_lines(ask.question.substr(ask.question.find('\n') + 1)));
    note(cat("granted ", extent,
             ask.is_waiting ? "" : "; nothing waits for it any more, so try the same again"));
    return exit_code::yes;
  };
}

Command::Work prepare_approvals_reject(const Arguments& arguments) {
  return [reference = arguments.operands[0]] {
    const Caller caller = current_caller();
    const Approvals approvals(caller.state_dir);
    const Ask ask = ask_named(approvals, reference, caller);
    approvals.reject(ask);
    record_decision({"rejected", ask.id}, caller);
    return exit_code::yes;
  };
}

Command::Work prepare_approvals_revoke(const Arguments& arguments) {
  return [reference = arguments.operands[0]] {
    const Caller caller = current_caller();
    const Approvals approvals(caller.state_dir);
    const Grant grant =
        named_among(approvals.grants(), reference, caller, "that run has no grant that is still unused");
    if (!approvals.revoke(grant)) throw Error("that grant has just been used");
    record_decision({"revoked", grant.id}, caller);
    return exit_code::yes;
  };
}

}  // namespace

const Command approvals_list_command{
    .name = "approvals list",
    .summary = "list the runs that wait for approval, and the grants",
    .options =
        [] {
          return std::vector<Option>{{"all", "", "also those that were refused for the lack of one", 'a'},
                                     json_option};
        },
    .prepare = prepare_approvals_list,
    .is_default_of_group = true};
const Command approvals_grant_command{
    .name = "approvals grant",
    .summary = "approve a command, a program or a host",
    .operands = "RUN",
    .options =
        [] {
          return std::vector<Option>{{"for", "TIME", "and its repeats for so long"}};
        },
    .prepare = prepare_approvals_grant};
const Command approvals_reject_command{.name = "approvals reject",
                                       .summary = "refuse a request that waits",
                                       .operands = "RUN",
                                       .prepare = prepare_approvals_reject};
const Command approvals_revoke_command{.name = "approvals revoke",
                                       .summary = "take a grant back",
                                       .operands = "RUN",
                                       .prepare = prepare_approvals_revoke};

}  // namespace sbx
