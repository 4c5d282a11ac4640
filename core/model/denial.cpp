#include "core/model/denial.hpp"

#include "core/base/escape.hpp"

namespace sbx {

Strings Denial::flags() const {
  constexpr std::pair<std::string_view, const char*> flag_of_key[] = {
      {"sandbox.sockets", "--socket"},   {"filesystem.read", "--read"},
      {"filesystem.write", "--write"},   {"filesystem.overlay", "--overlay"},
      {"network.allow", "--allow-host"}, {"env.allow", "--env"},
      {"sandbox.backend", "--backend"},  {"network.http", "--allow-http"},
      {"network.push", "--allow-push"}};
  Strings words;
  for (const auto& [name, flag] : flag_of_key) {
    for (const std::string& entry : name == key ? entries : Strings())
      words.insert(words.end(), {flag, entry});
  }
  return words;
}

std::string Denial::policy_line() const {
  Strings values;
  for (const std::string& entry : entries) values.push_back(toml_string(entry));
  if (values.empty()) return {};
  return key == "sandbox.backend" ? cat(key, " = ", values[0]) : cat(key, " = [", join(values, ", "), ']');
}

std::string headline_of(const Denial& denial) {
  std::string text =
      cat(denial.was_only_sought ? "look for" : denial.action, ' ', shell_quote(denial.subject));
  if (!denial.names.empty())
    text += cat(" (", denial.count, " files: ", join(denial.names, ", "),
                denial.count > denial.names.size() ? ", ...)" : ")");
  if (!denial.programs.empty()) text += ", by " + join(denial.programs, ", ");
  return cat(text, ": ", denial.reason);
}

Strings lines_of(const Denial& denial) {
  Strings lines{headline_of(denial)};
  if (!denial.entries.empty()) {
    lines.push_back(cat("    flag:   ", shell_join(denial.flags())));
    lines.push_back(cat("    policy: ", denial.policy_line()));
  }
  if (denial.is_sensitive && !denial.entries.empty())
    lines.emplace_back("    careful: that can give away credentials, or let code out of the sandbox");
  if (!denial.other_cure.empty()) lines.push_back("    " + denial.other_cure);
  return lines;
}

Strings lines_of(const Explanation& explanation, bool has_succeeded) {
  const auto headline = [&]() -> std::string {
    if (!explanation.denials.empty())
      return has_succeeded ? "the command succeeded, although the sandbox denied:" : "the sandbox denied:";
    if (!explanation.covers_files) return "no denial is known";
    if (explanation.overlooked == 0)
      return "the sandbox denied no file or connection that the host would have allowed";
    return cat("the command succeeded without ", with_noun(explanation.overlooked, "hidden file"),
               " that it only looked for, or that lay in a cache");
  };
  Strings lines{headline()};
  for (const Denial& denial : explanation.denials) {
    for (const std::string& line : lines_of(denial)) lines.push_back("  " + line);
  }
  if (!explanation.withheld_variables.empty())
    lines.push_back("variables withheld: " + join(explanation.withheld_variables, " "));
  return lines;
}

}  // namespace sbx
