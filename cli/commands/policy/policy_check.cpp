#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/policy/common.hpp"
#include "cli/commands/policy/spelling.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/base/path.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/files.hpp"
#include "policy/config/command_patterns.hpp"
#include "policy/risk/breadth.hpp"

namespace sbx {
namespace {

struct CheckedFile {
  PolicyFile file;
  std::string error;
  config::Statements left_out;
};

struct PolicyCheck {
  std::vector<CheckedFile> files;
  Strings errors;  // the files', and any that shows only when all layers come together
  Strings warnings;
  SettingList redact;
};

void check_patterns(const Policy& policy, const config::Context& context, PolicyCheck& check) {
  Strings warnings = config::idle_pattern_warnings(policy, context.caller);
  for (const auto& [pattern, origin] : policy.commands.allow) {
    if (const auto risk = judging::risk_left_open_by(pattern, context.caller, context.place)) {
      warnings.push_back(
          cat("the allow pattern ", toml_string(pattern), " (", origin.describe(),
              ") is so broad that it lets through a command that ", *risk,
              R"(; name more words, or leave what only reads to unlisted = "ask-unless-low")"));
    }
  }
  for (std::string& warning : warnings) {
    if (!contains(check.warnings, warning)) check.warnings.push_back(std::move(warning));
  }
}

void check_file(const PolicyFile& file, const config::Context& context, PolicyCheck& check) {
  try {
    config::FileReview review = review_as_a_run_would(file.layer, file.path, context);
    check.files.push_back({review.file, "", std::move(review.needs_trust)});
    check_patterns(review.alone, context, check);
    check.redact.insert(check.redact.end(), review.alone.audit.redact.begin(),
                        review.alone.audit.redact.end());
  } catch (const Error& failure) {
    check.files.push_back({file, failure.message()});
    check.files.back().file.trusted = file.layer != Layer::workspace_file;
    if (!contains(check.errors, failure.message())) check.errors.push_back(failure.message());
  }
}

std::string from_current_directory(const std::string& path) {
  return absolute_path(path, path.starts_with('/') ? "/" : current_directory());
}

// A file that is in force is checked as the layer that it is, since their rules differ.
PolicyCheck check_one(const std::string& path, const config::Context& context) {
  const std::optional<std::string> real = real_path(path);
  if (!real) throw system_error(cat("read the policy ", path), errno, "check its path and permissions");
  const std::vector<PolicyFile> known = files_in_force({}, context);
  const auto same =
      std::ranges::find(known, real, [](const PolicyFile& file) { return real_path(file.path); });
  PolicyCheck check;
  check_file(same != known.end() ? *same : PolicyFile{Layer::named_file, path}, context, check);
  return check;
}

PolicyCheck check_all(const Arguments& arguments, const Planner& planner, const config::Context& context) {
  const std::string named = arguments.value("policy").value_or("");
  PolicyCheck check;
  for (const PolicyFile& file : files_in_force({named.empty() ? "" : from_current_directory(named)}, context))
    check_file(file, context, check);
  if (!check.errors.empty()) return check;
  try {
    const Policy policy = planner.load_policy(context.place);
    for (const std::string& notice : policy.notices) {
      if (!contains(check.warnings, notice)) note(notice);
    }
    // The profile may ignore trust that is on record.
    for (CheckedFile& checked : check.files) {
      const auto loaded = std::ranges::find(policy.files, checked.file.layer, &PolicyFile::layer);
      if (loaded != policy.files.end()) checked.file.trusted = loaded->trusted;
    }
  } catch (const Error& failure) {
    check.errors.push_back(failure.message());
  }
  return check;
}

std::string check_as_text(const PolicyCheck& check, const Redactor& redactor) {
  if (check.files.empty() && check.errors.empty()) return "there is no policy file, so the defaults apply\n";
  std::string text;
  for (const auto& [file, error, left_out] : check.files) {
    text += cat(printable(file.path), ": ",
                error.empty() ? styled(Style::green, "valid") : styled(Style::red, "invalid"));
    text += left_out.empty()
                ? "\n"
                : cat(", but these need `sbx policy trust`:\n", statements_as_text(left_out, redactor));
  }
  return text;
}

std::string check_as_json(const PolicyCheck& check, const Redactor& redactor) {
  Json object{{"valid", check.errors.empty()}, {"errors", Json::array()}, {"files", Json::array()}};
  for (const std::string& error : check.errors) object["errors"].push_back(redactor.text(error).bytes());
  object["warnings"] = Json::array();
  for (const std::string& warning : check.warnings)
    object["warnings"].push_back(redactor.text(warning).bytes());
  for (const auto& [file, error, left_out] : check.files) {
    Json& entry = object["files"].emplace_back();
    set_text(entry, "path", file.path);
    entry["layer"] = layer_name(file.layer);
    entry["valid"] = error.empty();
    entry["trusted"] = file.trusted;
    entry["needs_trust"] = statements_as_json(left_out, redactor);
  }
  return to_json_line(object) + '\n';
}

int check_policy(const Arguments& arguments) {
  const Caller caller = current_caller();
  const PolicyPlanner planner(caller, plan_request_from(arguments));
  const Place place = planner.find_place();
  PolicyCheck check = arguments.operands.empty()
                          ? check_all(arguments, planner, {caller, place})
                          : check_one(from_current_directory(arguments.operands[0]), {caller, place});
  for (CheckedFile& checked : check.files) {
    if (checked.file.trusted) checked.left_out.clear();
  }
  const Redactor redactor(caller.environment, check.redact);
  print(arguments.has("json") ? check_as_json(check, redactor) : check_as_text(check, redactor));
  for (const std::string& warning : check.warnings) warn(redactor.text(warning).bytes());
  for (const std::string& error : check.errors) warn(redactor.text(error).bytes());
  return check.errors.empty() ? exit_code::yes : exit_code::no;
}

Command::Work prepare_policy_check(const Arguments& arguments) {
  for (const auto& [name, values] : arguments.options) {
    if (arguments.operands.empty() || contains(Strings{"json", "workspace", "directory"}, name)) continue;
    throw Error(cat("--", name, " does not go with FILE, which is checked by itself"),
                "to check it with the other layers, write --policy FILE");
  }
  return [arguments] { return check_policy(arguments); };
}

}  // namespace

const Command policy_check_command{.name = "policy check",
                                   .summary = "check the policy files in force, or one file",
                                   .operands = "[FILE]",
                                   .options = policy_report_options,
                                   .prepare = prepare_policy_check};

}  // namespace sbx
