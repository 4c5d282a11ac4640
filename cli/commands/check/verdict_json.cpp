#include "cli/commands/check/verdict_json.hpp"

#include <nlohmann/json.hpp>

#include "core/base/json.hpp"

namespace sbx {
namespace {

Json verdict_fields(const Verdict& verdict) {
  Json object;
  object["risk"] = name_of(verdict.risk);
  object["decision"] = name_of(verdict.decision);
  object["parsed"] = verdict.parsed;
  set_texts(object, "programs", verdict.programs);
  Json& findings = object["findings"] = Json::array();
  for (const Finding& finding : verdict.findings) {
    Json& entry = findings.emplace_back();
    entry["rule"] = finding.rule;
    entry["level"] = name_of(finding.level);
    set_text(entry, "reason", finding.reason);
    set_text(entry, "text", finding.text);
  }
  return object;
}

}  // namespace

std::string verdict_as_json(const Verdict& verdict) {
  Json object = verdict_fields(verdict);
  Json& ruling = object["ruling"];
  ruling["rule"] = verdict.ruling.rule;
  set_text(ruling, "reason", verdict.ruling.reason);
  ruling["key"] = verdict.ruling.key;
  set_text(ruling, "origin", verdict.ruling.origin.describe());
  return to_json_line(object) + '\n';
}

std::string failure_as_json(std::string_view message) {
  Json object = verdict_fields({.risk = Risk::high, .decision = Decision::deny, .parsed = false});
  set_text(object, "error", message);
  return to_json_line(object) + '\n';
}

}  // namespace sbx
