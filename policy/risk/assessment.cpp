#include "policy/risk/assessment.hpp"

#include <limits>
#include <utility>

#include "policy/risk/hazards.hpp"
#include "policy/risk/pattern.hpp"

namespace sbx::judging {
namespace {

constexpr int deepest_nesting = 200;
// Each wrapper holds its own copy of the words inside it.
constexpr std::size_t most_wrapped_words = 500'000;
constexpr Hazard too_deep{"shell.too-deep", Risk::high, "nests commands too deeply to be judged"};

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

Assessment::Assessment(const Policy& policy, const Caller& caller, const Place& place)
    : policy_(policy), around_{caller, place} {
  verdict_.risk = Risk::low;
}

void Assessment::add_command(const SimpleCommand& command) {
  if (depth_ > deepest_nesting || wrapped_words_ > most_wrapped_words) {
    verdict_.parsed = false;
    add_opaque(too_deep, describe_words(command.words));
    return;
  }
  Call call(command, around_);
  std::vector<Finding> findings = findings_of(call);
  const Finding& worst = worst_of(findings);
  const Cover cover = cover_of(call, worst.level);
  const auto matches = [&call](std::string_view pattern) { return matches_loosely(pattern, call); };
  Standing standing{worst, find_pattern(policy_.commands.deny, matches),
                    find_pattern(policy_.commands.ask, matches), cover.pattern};

  const bool opened = worst.rule == hazard::wrapper.id && !call.inner_commands().empty();
  standing.needs_listing = !opened && worst.rule != hazard::builtin.id;
  if (!opened || standing.deny != nullptr || standing.ask != nullptr) {
    Decided decided = decide(standing, policy_);
    keep(std::move(decided), std::move(findings));
  }
  add_inner_commands(call, cover);
}

void Assessment::add_script(const Word& text, const Context& /*context*/) {
  constexpr static Hazard unread{"shell.script", Risk::medium,
                                 "runs shell text, which may start any program"};
  add_opaque(text.has(Piece::fetched) ? hazard::fetched_code : unread, describe_words({&text, 1}));
}

Verdict Assessment::verdict() && {
  Decided decided =
      severest_ ? std::move(*severest_)
                : decide({finding_of(hazard::builtin, {}), nullptr, nullptr, nullptr, false}, policy_);
  verdict_.decision = decided.decision;
  verdict_.ruling = std::move(decided.ruling);
  std::stable_sort(verdict_.findings.begin(), verdict_.findings.end(),
                   [](const Finding& a, const Finding& b) { return a.level > b.level; });
  return std::move(verdict_);
}

std::vector<Finding> Assessment::findings_of(const Call& call) const {
  const std::string text = describe_words(call.words());
  // What wrecks a container leaves the machine standing.
  const Risk ceiling = call.context().machine == Machine::container ? Risk::high : Risk::critical;
  std::vector<Finding> findings;
  for (const Hazard* hazard : call.hazards()) {
    findings.push_back(finding_of(*hazard, text));
    findings.back().level = std::min(hazard->level, ceiling);
  }
  apply_risk_rules(call, text, findings);
  return findings;
}

// The highest rule that matches sets the level. None lowers a critical command or a look-alike.
void Assessment::apply_risk_rules(const Call& call, const std::string& text,
                                  std::vector<Finding>& findings) const {
  const Risk built_in = worst_of(findings).level;
  const RiskRule* highest = nullptr;
  for (const RiskRule& rule : policy_.risk.rules) {
    if ((highest != nullptr && rule.level <= highest->level) || !matches_loosely(rule.match, call)) continue;
    const bool is_as_named = call.program().is_known() && !call.is_genuine()
                                 ? matched_prefix(rule.match, call) > 0
                                 : !call.context().hijacked;
    const bool may_lower = !rule.only_raises && built_in != Risk::critical && is_as_named;
    if (rule.level >= built_in || may_lower) highest = &rule;
  }
  if (highest == nullptr) return;
  std::erase_if(findings, [highest](const Finding& finding) { return finding.level > highest->level; });
  std::string reason =
      highest->reason.empty() ? cat("matches the rule \"", highest->match, '"') : highest->reason;
  findings.insert(findings.begin(), {"risk.rule", highest->level, std::move(reason), text});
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

// "sudo make" allows the make inside, and "sudo" does not. "npx" allows ordinary tools.
void Assessment::add_inner_commands(Call& call, const Cover& cover) {
  const Cover outer = cover_;
  ++depth_;
  wrapped_words_ += call.words().size();
  for (const InnerCommand& inner : call.inner_commands()) {
    if (cover.words >= call.words().size() && cover.words > 1) {
      cover_ = {cover.pattern, std::numeric_limits<std::size_t>::max()};
    } else if (inner.start > 0 && cover.words > inner.start) {
      cover_ = {cover.pattern, cover.words - inner.start};
    } else if ((call.arguments().traits & Syntax::runner) != 0) {
      cover_ = {cover.pattern, 0, Risk::medium};
    } else {
      cover_ = {};
    }
    if (inner.is_script) {
      add_script(inner.command.words[0], inner.command.context);
    } else {
      add_command(inner.command);
    }
  }
  wrapped_words_ -= call.words().size();
  --depth_;
  cover_ = outer;
}

void Assessment::add_opaque(const Hazard& hazard, std::string text) {
  std::vector<Finding> findings{finding_of(hazard, std::move(text))};
  const CommandPolicy& commands = policy_.commands;
  const bool covered = cover_.pattern != nullptr && hazard.level <= cover_.up_to;
  Decided decided = decide({findings[0], find_pattern(commands.deny, matches_everything),
                            find_pattern(commands.ask, matches_everything),
                            covered ? cover_.pattern : find_pattern(commands.allow, matches_everything)},
                           policy_);
  keep(std::move(decided), std::move(findings));
}

void Assessment::keep(Decided decided, std::vector<Finding> findings) {
  verdict_.risk = std::max(verdict_.risk, decided.level);
  for (Finding& finding : findings) {
    if (finding.level == decided.level && finding.level > Risk::low)
      verdict_.findings.push_back(std::move(finding));
  }
  if (!severest_ ||
      std::pair(decided.decision, decided.level) > std::pair(severest_->decision, severest_->level)) {
    severest_ = std::move(decided);
  }
}

}  // namespace sbx::judging
