#include "core/approval/approval.hpp"

#include "core/approval/prompt.hpp"
#include "core/base/escape.hpp"

namespace sbx {
namespace {

std::string question_row(std::string_view label, std::string_view text) {
  constexpr std::size_t width = 10;
  return cat("  ", label, std::string(width - label.size(), ' '), printable(text), '\n');
}

// A script is easier to read by lines. The margin keeps its text from posing as ours.
std::string command_rows(const Strings& argv) {
  if (argv.size() != 3 || argv[1] != "-c" || !mentions(argv[2], "\n"))
    return question_row("command", shell_join(argv));
  std::string rows = question_row("command", cat(shell_quote(argv[0]), " -c, with this script:"));
  for (const std::string_view line : split(argv[2], '\n')) rows += question_row("", cat("| ", line));
  return rows;
}

std::string sandbox_rows(const SandboxSpec& spec, const Backend& backend, const std::vector<Gap>& its_gaps) {
  if (!backend.abilities.confines) return question_row("sandbox", "NONE: it can do all that you can");
  Strings writable, shown, gaps;
  for (const PathRule& rule : spec.files.rules) {
    if (rule.access == Access::write) writable.push_back(shell_quote(rule.path));
    const bool is_notable = rule.origin.layer != Layer::built_in || rule.path == spec.place.workspace;
    if (rule.access == Access::read && is_notable) shown.push_back(shell_quote(rule.path));
  }
  for (const Gap& gap : its_gaps) gaps.emplace_back(gap.id);
  std::string rows =
      question_row("sandbox", cat(backend.name, gaps.empty() ? "" : cat(", with gaps: ", join(gaps, ", "))));
  rows += question_row("writes", writable.empty() ? "only its private directories" : join(writable, " "));
  if (!shown.empty()) rows += question_row("reads", join(shown, " "));
  rows += question_row("network",
                       spec.network.mode.value == NetworkMode::allowlist
                           ? cat(spec.network.mode_name(), ": ", join(values_of(spec.network.allow), " "))
                           : std::string(name_of(spec.network.mode.value)));
  for (const SettingList* rules : {&spec.network.http, &spec.network.push}) {
    if (!rules->empty()) rows += question_row("", "only: " + shell_join(values_of(*rules)));
  }
  if (spec.limits.timeout.value.count() > 0)
    rows += question_row("timeout", format_duration(spec.limits.timeout.value));
  return rows;
}

std::string verdict_rows(const Verdict& verdict) {
  std::string text = question_row("risk", name_of(verdict.risk));
  const Ruling& ruling = verdict.ruling;
  text +=
      question_row("because", cat(ruling.reason, " (", ruling.rule == ruling.key ? "" : ruling.rule + "; ",
                                  ruling.key, ", ", ruling.origin.describe(), ')'));
  // One yes covers the whole script, so every grave part is named.
  for (const Finding& finding : verdict.findings) {
    if (finding.level >= Risk::high) text += question_row("", cat(finding.text, ": ", finding.reason));
  }
  return text;
}

}  // namespace

std::string approval_question(const Verdict& verdict, const EnvPolicy& env, const SandboxSpec& spec,
                              const Backend& backend, const std::vector<Gap>& gaps) {
  std::string text = "sbx: this command needs approval\n" + command_rows(spec.argv);
  // These can change what the command runs. Their values may be secrets.
  Strings variables;
  for (const auto& [name, value] : env.set) variables.push_back(name);
  if (!variables.empty()) text += question_row("sets", join(variables, " "));
  text += question_row("in", spec.start_directory());
  return text + verdict_rows(verdict) + sandbox_rows(spec, backend, gaps);
}

std::string nested_question(const Verdict& verdict, const Strings& argv, const std::string& directory,
                            const std::string& run) {
  return cat("sbx: this program needs approval\n", command_rows(argv), question_row("in", directory),
             question_row("run", run), verdict_rows(verdict));
}

std::string host_question(const std::string& pattern, const Strings& argv, const RunFacts& facts) {
  return cat("sbx: this host needs approval\n", question_row("host", pattern),
             question_row("for", facts.via == "session" ? "the rest of the session" : "the rest of the run"),
             command_rows(argv), question_row("in", facts.place.directory), question_row("run", facts.id));
}

std::optional<bool> ask_to_run(const std::string& question) {
  return ask_yes_or_no(question + "Run it? [y/N] ");
}

Approval seek_approval(const Approvals& approvals, const ApprovalPolicy& policy, const Ask& ask,
                       const std::string& question, RunDriver* driver,
                       const std::function<void()>& before_waiting) {
  using enum Approvals::Answer;
  if (approvals.claim(ask.key)) return {granted, "grant"};
  if (policy.prompt.value) {
    if (const std::optional<bool> is_yes = driver != nullptr ? driver->ask(question) : ask_to_run(question))
      return {*is_yes ? granted : rejected, driver != nullptr ? driver->approver() : "terminal"};
  }
  Fd waiting;
  try {
    waiting = approvals.store(ask);
  } catch (const Error& failure) {
    return {.fault = failure.message()};
  }
  if (policy.wait.value.count() == 0) return {};
  before_waiting();
  return {approvals.await(ask, policy.wait.value, driver), "grant"};
}

std::string grant_command(const Ask& ask) { return cat("`sbx approvals grant ", ask.id.substr(0, 8), '`'); }

}  // namespace sbx
