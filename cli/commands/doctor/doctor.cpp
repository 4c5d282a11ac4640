#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/commands/doctor/checkup.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "core/audit/retention.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/base/path.hpp"
#include "core/sys/caller.hpp"

namespace sbx {
namespace {

std::string detail_row(std::string_view text) { return labelled_line("", printable(text)); }

std::string fault_rows(std::string_view label, const Error& fault) {
  return labelled_line(label, cat(styled(Style::red, "fails"), ": ", printable(fault.what()))) +
         (fault.cure().empty() ? "" : detail_row(cat("cure: ", fault.cure())));
}

std::string backend_rows(const BackendHealth& backend) {
  if (backend.fault) return fault_rows(backend.name, *backend.fault);
  std::string text = labelled_line(
      backend.name,
      cat(styled(Style::green, "works"), backend.gaps.empty() ? ", with no gaps" : ", with gaps:"));
  Strings cures;
  for (const Gap& gap : backend.gaps) {
    text += labelled_line("", cat(styled(Style::yellow, gap.id), ": ", gap.summary));
    if (!contains(cures, gap.cure)) cures.emplace_back(gap.cure);
  }
  return cures.empty() ? text : text + detail_row(cat("cure: ", join(cures, "; ")));
}

std::string choice_rows(const Checkup& checkup) {
  if (checkup.choice_fault) return fault_rows("auto", *checkup.choice_fault);
  const bool is_named = checkup.policy && checkup.policy->sandbox.backend.value != "auto";
  const std::string why = is_named ? cat("named by ", checkup.policy->sandbox.backend.origin.describe())
                          : checkup.chosen_confines ? "the first that works and enforces the policy"
                                                    : "no sandbox works here";
  std::string text = labelled_line(
      "auto",
      cat(styled(checkup.chosen_confines ? Style::green : Style::red, checkup.chosen), ": ", printable(why)));
  for (const std::string& reason : checkup.passed_over) text += detail_row(cat("not ", reason));
  return text;
}

std::string limit_rows(const Checkup& checkup) {
  const std::string scratch =
      detail_row(cat("private temporary directories hold ", format_size(checkup.scratch_bound)));
  const std::optional<Error>& why = checkup.limits.why_no_cgroup;
  if (!why) {
    return labelled_line("limits", cat(styled(Style::green, "cgroup"), ": the kernel keeps them, in ",
                                       printable(checkup.limits.cgroup))) +
           scratch;
  }
  if (checkup.limits.stops_runs) return fault_rows("limits", *why) + scratch;
  return labelled_line("limits", "watcher: sbx looks every 20 ms, so a run can overshoot") +
         detail_row(why->what()) + detail_row(cat("for a cgroup: ", why->cure())) + scratch;
}

std::string policy_rows(const Checkup& checkup) {
  if (checkup.policy_fault) return fault_rows("policy", *checkup.policy_fault);
  const Policy& policy = *checkup.policy;
  std::string text = labelled_line(
      "policy", cat("profile ", policy.profile.value, policy.files.empty() ? ", and no files" : ", then:"));
  for (const PolicyFile& file : policy.files)
    text += detail_row(cat(file.path, file.trusted ? "" : " (not trusted, so it can only tighten)"));
  for (const std::string& notice : policy.notices) text += detail_row(notice);
  return text;
}

std::string retention_row(const Checkup& checkup) {
  constexpr Bytes large = 256 << 20;
  const bool is_bounded = checkup.policy && (checkup.policy->audit.max_size.value != 0 ||
                                             checkup.policy->audit.max_age.value.count() != 0);
  if (const auto fault = is_bounded ? retention_fault(checkup.log_directory) : std::nullopt)
    return detail_row("it is beyond its limits: " + printable(*fault));
  return is_bounded || checkup.log->size < large
             ? ""
             : detail_row("to have old runs pruned, set audit.max_age or audit.max_size in your policy");
}

std::string log_rows(const Checkup& checkup) {
  if (checkup.log_fault) return fault_rows("audit log", *checkup.log_fault);
  const LogState& log = *checkup.log;
  const std::string state =
      log.format == 0 ? "will be made by the first run"
                      : cat(log.runs, " runs, ", log.events, " events, ", (log.size + 1023) / 1024, " KiB");
  const std::optional<std::string> warning = network_disk_warning(checkup.log_directory);
  return labelled_line("audit log", cat(printable(log.path), ": ", state)) +
         (warning ? detail_row(*warning) : "") + retention_row(checkup);
}

std::string checkup_as_text(const Checkup& checkup) {
  const std::string landlock =
      checkup.landlock_abi > 0 ? cat("Landlock ABI ", checkup.landlock_abi) : "no Landlock";
  std::string text = labelled_line("kernel", cat("Linux ", printable(checkup.kernel), ", ", landlock));
  text += labelled_line("workspace", checkup.workspace.empty() ? "none: commands start in a private home"
                                                               : printable(checkup.workspace));
  text += choice_rows(checkup) + limit_rows(checkup) + policy_rows(checkup) + log_rows(checkup);
  for (const HookHealth& hook : checkup.hooks) text += hook.as_text();
  text += '\n';
  for (const BackendHealth& backend : checkup.backends) text += backend_rows(backend);
  return text;
}

Json message_or_null(const std::optional<Error>& fault) { return fault ? Json(fault->message()) : Json(); }

Json backend_as_json(const BackendHealth& backend) {
  Json gaps = Json::array();
  for (const Gap& gap : backend.gaps)
    gaps.push_back({{"id", gap.id}, {"summary", gap.summary}, {"cure", gap.cure}});
  return {{"name", backend.name},
          {"works", !backend.fault},
          {"problem", backend.fault ? Json(backend.fault->what()) : Json()},
          {"cure", backend.fault ? Json(backend.fault->cure()) : Json()},
          {"gaps", gaps}};
}

Json limits_as_json(const Checkup& checkup) {
  const std::optional<Error>& why = checkup.limits.why_no_cgroup;
  Json object{{"method", checkup.limits.stops_runs ? Json() : Json(why ? "watcher" : "cgroup")},
              {"cgroup", nullptr},
              {"problem", why ? Json(printable(why->what())) : Json()},
              {"cure", why ? Json(why->cure()) : Json()},
              {"temporary_bytes", checkup.scratch_bound}};
  if (!why) set_text(object, "cgroup", checkup.limits.cgroup);
  return object;
}

std::string checkup_as_json(const Checkup& checkup) {
  Json object{{"ok", checkup.is_healthy()},
              {"kernel", checkup.kernel},
              {"landlock_abi", checkup.landlock_abi},
              {"workspace", nullptr},
              {"auto", checkup.chosen.empty() ? Json() : Json(checkup.chosen)},
              {"passed_over", checkup.passed_over},
              {"error", message_or_null(checkup.choice_fault)},
              {"backends", Json::array()}};
  if (!checkup.workspace.empty()) set_text(object, "workspace", checkup.workspace);
  for (const BackendHealth& backend : checkup.backends)
    object["backends"].push_back(backend_as_json(backend));
  object["limits"] = limits_as_json(checkup);

  Strings files;
  for (const PolicyFile& file : checkup.policy ? checkup.policy->files : std::vector<PolicyFile>())
    files.push_back(file.path);
  object["policy"] = {{"profile", checkup.policy ? Json(checkup.policy->profile.value) : Json()},
                      {"error", message_or_null(checkup.policy_fault)}};
  set_texts(object["policy"], "files", files);

  const LogState log = checkup.log.value_or(LogState{.path = join_path(checkup.log_directory, "audit.db")});
  object["audit"] = {{"runs", log.runs},
                     {"events", log.events},
                     {"bytes", log.size},
                     {"error", message_or_null(checkup.log_fault)}};
  set_text(object["audit"], "path", log.path);
  const std::optional<std::string> warning = network_disk_warning(checkup.log_directory);
  object["audit"]["warning"] = warning ? Json(printable(*warning)) : Json();
  object["hooks"] = Json::array();
  for (const HookHealth& hook : checkup.hooks) object["hooks"].push_back(hook.as_json());
  return to_json_line(object) + '\n';
}

std::vector<Option> doctor_options() {
  std::vector<Option> options = policy_options();
  options.push_back(json_option);
  return options;
}

Command::Work prepare_doctor(const Arguments& arguments) {
  return [arguments] {
    const Checkup checkup = check_up(current_caller(), arguments);
    print(arguments.has("json") ? checkup_as_json(checkup) : checkup_as_text(checkup));
    return checkup.is_healthy() ? exit_code::yes : exit_code::no;
  };
}

}  // namespace

const Command doctor_command{.name = "doctor",
                             .summary = "test each backend here, and say how to mend what fails",
                             .options = doctor_options,
                             .prepare = prepare_doctor};

}  // namespace sbx
