#include "cli/commands.hpp"
#include "cli/commands/check/batch.hpp"
#include "cli/commands/check/url.hpp"
#include "cli/context.hpp"
#include "cli/options.hpp"
#include "cli/output/print.hpp"
#include "cli/output/verdict.hpp"
#include "core/base/error.hpp"
#include "core/base/escape.hpp"
#include "core/base/messages.hpp"
#include "core/redact/redactor.hpp"
#include "core/sys/caller.hpp"
#include "policy/risk/judge.hpp"
#include "policy/sandbox/special_files.hpp"

namespace sbx {
namespace {

std::vector<Option> check_options() {
  std::vector<Option> options{{"command", "SCRIPT", "judge this script, instead of a program", 'c'},
                              {"batch", "", R"(judge each line of stdin, {"command": "SCRIPT"}, as JSON)"},
                              {"url", "URL", "judge a request, as the network's gateway would"},
                              {"method", "METHOD", "that of the request (default: GET)"}};
  for (const Option& option : policy_options()) options.push_back(option);
  options.push_back(json_option);
  return options;
}

int exit_code_for(Decision decision) {
  constexpr int codes[] = {exit_code::yes, 3, 4};
  return codes[static_cast<std::size_t>(decision)];
}

// Moves a range of SOURCE to where its text is in SHOWN, which is SOURCE redacted.
TextRange range_after_redaction(TextRange range, std::string_view source, std::string_view shown,
                                const Redactor& redactor) {
  if (range.begin >= range.end || range.end > source.size()) return {};
  const std::string part = redactor.text(source.substr(range.begin, range.end - range.begin)).bytes();
  const std::size_t at = shown.find(part, redactor.text(source.substr(0, range.begin)).bytes().size());
  return at == std::string_view::npos ? TextRange{} : TextRange{at, at + part.size()};
}

std::string for_people(Verdict verdict, const Arguments& arguments, const Redactor& redactor) {
  const std::optional<std::string> script = arguments.value("command");
  const std::string source = script.value_or(shell_join(arguments.operands));
  Strings words;
  for (const Redacted& word : redactor.words(script ? Strings{*script} : arguments.operands))
    words.push_back(word.bytes());
  const std::string shown = script ? words[0] : shell_join(words);
  if (shown != source) {
    verdict.ruling.range = range_after_redaction(verdict.ruling.range, source, shown, redactor);
    for (Finding& finding : verdict.findings) finding.range = {};
  }
  return verdict_as_text(verdict, shown);
}

int check_commands(const Arguments& arguments) {
  const Caller caller = current_caller();
  const PolicyPlanner planner(caller, plan_request_from(arguments, arguments.operands));
  const Place place = planner.find_place();
  const Policy policy = planner.load_policy(place);
  const auto redactor = redactor_for(policy, caller);
  for (const std::string& notice : policy.notices) note(notice);
  if (const std::optional<std::string> url = arguments.value("url")) {
    return exit_code_for(answer_for_url(to_upper(arguments.value("method").value_or("GET")), *url,
                                        policy.network, *redactor, arguments.has("json")));
  }
  const ScriptJudge judge_text = [&](std::string_view script) {
    Verdict verdict = judge_script(script, policy, caller, place);
    judge_special_files(verdict, policy, caller);
    return without_secrets(std::move(verdict), *redactor);
  };
  if (arguments.has("batch")) {
    answer_batch(judge_text);
    return exit_code::yes;
  }
  const std::optional<std::string> script = arguments.value("command");
  const Verdict verdict =
      script ? judge_text(*script) : without_secrets(planner.judge(policy, place), *redactor);
  print(arguments.has("json") ? verdict_as_json(verdict) : for_people(verdict, arguments, *redactor));
  return exit_code_for(verdict.decision);
}

Command::Work prepare_check(const Arguments& arguments) {
  const bool ways[] = {!arguments.operands.empty(), arguments.has("command"), arguments.has("batch"),
                       arguments.has("url")};
  if (arguments.has("method") && !arguments.has("url"))
    throw Error("--method goes with --url", "add --url URL");
  if (const auto count = std::ranges::count(ways, true); count != 1) {
    throw Error(count == 0 ? "no command was given" : "commands were given in more than one way",
                "write sbx check -- PROGRAM [ARG...], sbx check -c SCRIPT, sbx check --batch, or sbx check "
                "--url URL");
  }
  return [arguments] { return check_commands(arguments); };
}

}  // namespace

const Command check_command{.name = "check",
                            .summary = "judge a command or a request as a run would, and run nothing",
                            .operands = "-- PROGRAM [ARG...]",
                            .options = check_options,
                            .prepare = prepare_check};

}  // namespace sbx
