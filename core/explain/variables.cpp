#include "core/explain/variables.hpp"

#include <cctype>

#include "core/base/path.hpp"
#include "core/redact/secret_names.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

bool has_word(std::string_view text, std::string_view word) {
  const auto is_part = [text](std::size_t at) {
    return at < text.size() && (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (std::size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_part(at - 1) && !is_part(at + word.size())) return true;
  }
  return false;
}

}  // namespace

Strings withheld_variables(const SandboxSpec& spec) {
  constexpr std::string_view shells_own[] = {"_", "OLDPWD", "PWD", "SHLVL"};
  Strings names;
  for (const auto& [name, value] : spec.host_environment) {
    if (!spec.environment.contains(name) && !spec.gateway.variables.contains(name) &&
        !contains(shells_own, name) && !name.starts_with("SBX_"))
      names.push_back(name);
  }
  return names;
}

std::vector<Denial> mentioned_variables(const Strings& names, const SandboxSpec& spec,
                                        const std::set<std::string>& files) {
  constexpr std::size_t largest_searched = 256 << 10;
  std::vector<std::pair<std::string, std::string>> texts{{"the command", join(spec.argv, " ")}};
  for (const std::string& file : files) {
    const std::optional<std::string> real = real_path(file);
    const std::string text =
        real && spec.files.shows(*real) ? read_file(*real, largest_searched).value_or("") : "";
    texts.emplace_back(base_name(file), text);
  }
  std::vector<Denial> denials;
  for (const std::string& name : names) {
    const auto where =
        std::ranges::find_if(texts, [&name](const auto& text) { return has_word(text.second, name); });
    if (where == texts.end()) continue;
    Denial denial{"variable", name};
    denial.reason = cat("withheld, and named in ", where->first);
    denial.key = "env.allow";
    denial.entries = {name};
    denial.is_sensitive = is_secret(secrecy_of(name), spec.host_environment.at(name)) ||
                          secrecy_of(name) == Secrecy::certain ||
                          mentions(spec.host_environment.at(name), "@");
    if (denial.is_sensitive)
      denial.other_cure = cat("--secret ", name, "@HOST lets it be used without being seen");
    denials.push_back(std::move(denial));
  }
  return denials;
}

}  // namespace sbx
