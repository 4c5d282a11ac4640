#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/policy/common.hpp"
#include "cli/commands/policy/spelling.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "core/audit/other_events.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/sources.hpp"

namespace sbx {
namespace {

// Under audit.strict a failure throws, and its message starts with CONSEQUENCE.
void record_change(const TrustChange& change, const AuditPolicy& audit, const Caller& caller,
                   std::string_view consequence) {
  try {
    log_trust_change(change, audit, caller);
  } catch (const std::exception& failure) {
    if (audit.strict.value) throw Error(cat(consequence, ": ", message_of(failure)));
    warn(cat("this change of trust is not recorded: ", message_of(failure)));
  }
}

Strings keys_named_in(const config::Statements& statements) {
  Strings keys;
  for (const config::Statement& statement : statements) {
    if (!contains(keys, statement.key->name)) keys.emplace_back(statement.key->name);
  }
  return keys;
}

std::string trust_as_text(const config::FileReview& review, const Redactor& redactor) {
  return cat("trusted ", printable(review.file.path), " (SHA-256 ", review.file.sha256, ")\n",
             review.may_loosen.empty() ? "It loosens nothing at present.\n" : "These now apply in full:\n",
             statements_as_text(review.may_loosen, redactor),
             "Any edit ends the trust, and so does `sbx policy untrust`.\n");
}

std::string trust_as_json(const config::FileReview& review, const Redactor& redactor) {
  Json object;
  set_text(object, "path", review.file.path);
  object["trusted"] = true;
  object["sha256"] = review.file.sha256;
  object["loosens"] = statements_as_json(review.may_loosen, redactor);
  return to_json_line(object) + '\n';
}

int trust_workspace(const Arguments& arguments) {
  const Caller caller = current_caller();
  const PolicyPlanner planner(caller, plan_request_from(arguments));
  const Place place = planner.find_place();
  const config::Context context{caller, place};
  const config::FileReview review =
      review_as_a_run_would(Layer::workspace_file, workspace_policy_path(context), context);
  // As it is before the trust, so that a file cannot waive the record of its own.
  const AuditPolicy audit = planner.load_policy(place).audit;
  SettingList patterns = audit.redact;
  patterns.insert(patterns.end(), review.alone.audit.redact.begin(), review.alone.audit.redact.end());
  const Redactor redactor(caller.environment, patterns);

  record_change({true, review.file.path, review.file.sha256, keys_named_in(review.may_loosen)}, audit, caller,
                "the file was not trusted, because that could not be recorded");
  record_trust(caller, review.file);
  print(arguments.has("json") ? trust_as_json(review, redactor) : trust_as_text(review, redactor));
  // Such as that the profile in force ignores trust.
  for (const std::string& notice : planner.load_policy(place).notices) note(notice);
  return exit_code::yes;
}

// Trust can be ended even while the policy is broken.
AuditPolicy audit_in_force(const Planner& planner, const Place& place) {
  try {
    return planner.load_policy(place).audit;
  } catch (const Error&) {
    return planner.fallback_audit();
  }
}

int untrust_workspace(const Arguments& arguments) {
  const Caller caller = current_caller();
  const PolicyPlanner planner(caller, plan_request_from(arguments));
  const Place place = planner.find_place();
  const std::string path = workspace_policy_path({caller, place});
  const bool was_trusted = drop_trust(caller, path);
  if (was_trusted) {
    record_change({.trusted = false, .path = path}, audit_in_force(planner, place), caller,
                  "the trust has ended, but that could not be recorded");
  }
  Json object;
  set_text(object, "path", path);
  object["trusted"] = false;
  object["was_trusted"] = was_trusted;
  print(arguments.has("json")
            ? to_json_line(object) + '\n'
            : cat(printable(path), was_trusted ? " is no longer trusted\n" : " was not trusted\n"));
  return exit_code::yes;
}

template <int (*work)(const Arguments&)>
Command::Work prepare_change_of_trust(const Arguments& arguments) {
  return [arguments] { return work(arguments); };
}

}  // namespace

const Command policy_trust_command{.name = "policy trust",
                                   .summary = "let the workspace's .sbx.toml loosen the policy",
                                   .options = workspace_report_options,
                                   .prepare = prepare_change_of_trust<trust_workspace>};

const Command policy_untrust_command{.name = "policy untrust",
                                     .summary = "end the trust in the workspace's policy",
                                     .options = workspace_report_options,
                                     .prepare = prepare_change_of_trust<untrust_workspace>};

}  // namespace sbx
