#include "policy/risk/assessment.hpp"

#include <limits>
#include <set>
#include <tuple>
#include <utility>

#include "core/base/escape.hpp"
#include "policy/risk/access.hpp"
#include "policy/risk/decision.hpp"
#include "policy/risk/hazards.hpp"
#include "policy/risk/pattern_text.hpp"
#include "policy/risk/pipe.hpp"
#include "policy/risk/undoable.hpp"
#include "policy/risk/variables.hpp"

namespace sbx::judging {
namespace {

// Each wrapper holds its own copy of the words inside it.
constexpr std::size_t most_wrapped_words = 500'000;
constexpr Hazard too_deep{"shell.too-deep", Risk::high, "nests commands too deeply to be judged"};
constexpr Hazard too_large{"shell.too-large", Risk::high, "is larger than the 1 MB that can be judged"};
constexpr Hazard too_complex{"shell.too-complex", Risk::high, "expands to more than can be judged"};

// What wrecks a container leaves the machine standing.
Risk ceiling_in(const Context& context) {
  return context.machine == Machine::container ? Risk::high : Risk::critical;
}

// Cutting inside a word could leave part of a secret that no redaction pattern would find.
std::string excerpt_of(std::string_view text) {
  constexpr std::size_t enough = 400;
  if (text.size() <= enough) return printable(text);
  return cat(printable(text.substr(0, text.find_last_of(" \n", enough) + 1)), "...");
}

// Severest first, then as written. The rounds of a loop find the same more than once.
void put_in_order(std::vector<Finding>& findings) {
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::tie(b.level, a.range.begin) < std::tie(a.level, b.range.begin);
  });
  std::set<std::tuple<std::size_t, std::string, std::string>> seen;
  if (findings.size() < 2) return;
  std::erase_if(findings, [&seen](const Finding& finding) {
    return !seen.emplace(finding.range.begin, finding.rule, finding.text).second;
  });
}

constexpr Hazard shell_text{"shell.script", Risk::medium, "runs shell text, which may start any program"};

Finding finding_of(const Hazard& hazard, std::string text) {
  return {std::string(hazard.id), hazard.level, std::string(hazard.reason), std::move(text)};
}

const Finding& worst_of(const std::vector<Finding>& findings) {
  return *std::max_element(findings.begin(), findings.end(),
                           [](const Finding& a, const Finding& b) { return a.level < b.level; });
}

// Of several matches the system's counts, else the earliest, which no later layer can have supplied.
template <typename Test>
const Pattern* find_pattern(const SettingList& patterns, const Test& matches) {
  const Pattern* found = nullptr;
  for (const Pattern& pattern : patterns) {
    if ((found == nullptr || pattern.origin.layer == Layer::system_file) && matches(pattern.value)) {
      found = &pattern;
    }
  }
  return found;
}

}  // namespace

Assessment::Assessment(const Policy& policy, const Caller& caller, const Place& place,
                       std::size_t judged_bytes)
    : policy_(policy),
      budget_(judged_bytes),
      flow_(budget_),
      around_{caller, place, flow_},
      walker_(*this, policy.env, around_, flow_, budget_) {
  verdict_.risk = Risk::low;
}

Context Assessment::start_run() {
  Context context;
  if (!around_.place.directory.empty()) context.directory = around_.place.directory;
  for (const Assignment& assignment : steering_by_flag(policy_.env, around_.caller)) {
    site_ = {{}, assignment.name};
    add_command({{assignment}, {}, context});
    site_ = {};
    context.hijacked = true;
  }
  return context;
}

void Assessment::add_command(const SimpleCommand& command) {
  if (depth_ > shell::max_nesting || wrapped_words_ > most_wrapped_words) {
    return refuse(finding_of(too_deep, describe_words(command.words)));
  }
  std::size_t cost =
      Budget::command_cost + (command.context.input ? command.context.input->text().size() / 16 : 0);
  for (const Word& word : command.words) cost += Budget::word_cost + word.text().size();
  if (!budget_.spend(cost)) return;
  Call call(command, around_);
  const Matcher matches(call);
  std::vector<Finding> findings = findings_of(call, matches);
  const Finding& worst = worst_of(findings);
  const Cover cover = cover_of(call, worst.level);
  Standing standing{worst, find_pattern(policy_.commands.deny, matches),
                    find_pattern(policy_.commands.ask, matches), cover.pattern};

  if (standing.ask != nullptr && !contains(verdict_.ask_patterns, standing.ask->value))
    verdict_.ask_patterns.push_back(standing.ask->value);

  const bool opened = worst.rule == hazard::wrapper.id && !call.inner_commands().empty();
  standing.needs_listing = !opened && worst.rule != hazard::builtin.id;
  if (!opened || standing.deny != nullptr || standing.ask != nullptr) {
    Decided decided = decide(standing, policy_);
    if (decided.decision == Decision::ask && may_skip_approval(policy_, call, findings)) {
      const Finding ordinary{worst.rule, Risk::medium, worst.reason};
      const Standing as_ordinary{ordinary, standing.deny, standing.ask, standing.allow,
                                 standing.needs_listing};
      if (decide(as_ordinary, policy_).decision == Decision::allow) {
        decided.decision = Decision::allow;
        decided.ruling.key = "approval.skip_undoable";
        decided.ruling.origin = policy_.approval.skip_undoable.origin;
      }
    }
    keep(std::move(decided), std::move(findings));
  }
  last_allowed_by_ = cover.pattern;
  if (Pipe* into = call.context().piped_into) into->take(call, matches, policy_, opened);
  if (reads_scripts_ && call.inner_commands().empty()) flow_.follow(call);
  add_inner_commands(call, cover);
}

Strings Assessment::add_script(std::string_view script, const Context& context) {
  is_script_ = true;
  return walker_.walk_outermost(script, context);
}

void Assessment::add_unparsed(const shell::ParseError& error, bool is_outermost) {
  if (error.kind == shell::ParseError::Kind::syntax) {
    if (is_outermost || !is_script_) verdict_.parsed = false;
    // The reason quotes the text, which may have come from a variable.
    const bool may_quote = is_outermost || policy_.env.set.empty();
    add_finding(
        {"shell.syntax", Risk::high, may_quote ? cat("cannot be parsed: ", error.reason) : "cannot be parsed",
         cat("line ", error.line, ", column ", error.column)},
        nullptr);
  } else {
    refuse(finding_of(error.kind == shell::ParseError::Kind::too_deep ? too_deep : too_large, {}));
  }
}

void Assessment::add_redirect(Role role, const Word& file, const Context& context) {
  const Zone zone = zone_of(file, context, around_);
  const Hazard* hazard = is_socket_path(file) ? &hazard::network : hazard_of_access(role, zone);
  if (hazard == nullptr) return;
  if (role != Role::read) flow_.note_written(file, context, around_);
  const std::string_view sign = role == Role::read ? "< " : role == Role::write ? ">> " : "> ";
  Finding finding = finding_of(*hazard, cat(sign, describe_words({&file, 1})));
  finding.level = std::min(finding.level, ceiling_in(context));
  add_finding(std::move(finding), zone == Zone::workspace ? last_allowed_by_ : nullptr);
}

Verdict Assessment::verdict() && {
  if (budget_.is_spent()) refuse(finding_of(too_complex, {}));
  Decided decided =
      severest_ ? std::move(*severest_)
                : decide({finding_of(hazard::builtin, {}), nullptr, nullptr, nullptr, false}, policy_);
  verdict_.decision = decided.decision;
  verdict_.ruling = std::move(decided.ruling);
  put_in_order(verdict_.findings);
  return std::move(verdict_);
}

std::vector<Finding> Assessment::findings_of(const Call& call, const Matcher& matches) const {
  const Risk ceiling = ceiling_in(call.context());
  std::vector<Finding> findings;
  for (const Hazard* hazard : call.hazards()) {
    findings.push_back(finding_of(*hazard, {}));
    findings.back().level = std::min(hazard->level, ceiling);
  }
  apply_risk_rules(policy_, call, matches, findings);
  for (Finding& finding : findings) {
    if (finding.level > Risk::low && site_.text.empty()) finding.text = describe_words(call.words());
  }
  return findings;
}

Assessment::Cover Assessment::cover_of(const Call& call, Risk level) const {
  Cover cover = level <= cover_.up_to ? cover_ : Cover{};
  if (call.context().hijacked && cover.words == 0) cover = {};
  for (const Pattern& pattern : policy_.commands.allow) {
    const std::size_t words = matches_everything(pattern.value) ? 1 : matched_prefix(pattern.value, call);
    if (words > cover.words || (words > 0 && pattern.origin.layer == Layer::system_file)) {
      cover = {&pattern, std::max(words, cover.words)};
    }
  }
  return cover;
}

// "sudo make" allows the make inside, and "sudo" does not. "npx" allows ordinary tools, and
// "curl URL | sh" the text that comes down the pipe.
void Assessment::add_inner_commands(Call& call, const Cover& cover) {
  const Cover outer = cover_;
  ++depth_;
  wrapped_words_ += call.words().size();
  for (const InnerCommand& inner : call.inner_commands()) {
    const bool is_piped_in =
        cover.words > 0 && is_pipeline(cover.pattern->value) && inner.shell && !inner.command.context.input;
    if (is_piped_in || (cover.words >= call.words().size() && cover.words > 1)) {
      cover_ = {cover.pattern, std::numeric_limits<std::size_t>::max()};
    } else if (inner.start > 0 && cover.words > inner.start) {
      cover_ = {cover.pattern, cover.words - inner.start};
    } else if ((call.arguments().traits & Syntax::runner) != 0) {
      cover_ = {cover.pattern, 0, Risk::medium};
    } else {
      cover_ = {};
    }
    if (inner.shell && !reads_scripts_) {
      add_opaque(shell_text, {});
    } else if (inner.shell) {
      walker_.walk_inner(inner.command, *inner.shell);
    } else {
      add_command(inner.command);
    }
  }
  wrapped_words_ -= call.words().size();
  --depth_;
  cover_ = outer;
}

void Assessment::add_opaque(const Hazard& hazard, std::string text) {
  add_finding(finding_of(hazard, std::move(text)), nullptr);
}

void Assessment::add_finding(Finding finding, const Pattern* allowed_by) {
  const CommandPolicy& commands = policy_.commands;
  if (allowed_by == nullptr && finding.level <= cover_.up_to) allowed_by = cover_.pattern;
  if (allowed_by == nullptr) allowed_by = find_pattern(commands.allow, matches_everything);
  Decided decided = decide({finding, find_pattern(commands.deny, matches_everything),
                            find_pattern(commands.ask, matches_everything), allowed_by},
                           policy_);
  keep(std::move(decided), {std::move(finding)});
}

// What is not read may hold anything that the policy denies, so no setting lets it through.
void Assessment::refuse(Finding finding) {
  verdict_.parsed = false;
  Decided decided{Decision::deny, finding.level, {finding.rule, finding.reason}};
  keep(std::move(decided), {std::move(finding)});
}

void Assessment::keep(Decided decided, std::vector<Finding> findings) {
  decided.ruling.range = site_.range;
  verdict_.risk = std::max(verdict_.risk, decided.level);
  for (Finding& finding : findings) {
    if (finding.level != decided.level || finding.level == Risk::low) continue;
    finding.range = site_.range;
    if (!site_.text.empty()) finding.text = excerpt_of(site_.text);
    // Text that is piped into a shell is noted by the shell, and again where it is read and run.
    const Finding* last = verdict_.findings.empty() ? nullptr : &verdict_.findings.back();
    const bool is_repeat = last != nullptr && finding.rule == hazard::fetched_code.id &&
                           last->rule == finding.rule && last->range.begin == finding.range.begin;
    if (!is_repeat) verdict_.findings.push_back(std::move(finding));
  }
  if (!severest_ ||
      std::pair(decided.decision, decided.level) > std::pair(severest_->decision, severest_->level)) {
    severest_ = std::move(decided);
  }
}

}  // namespace sbx::judging
