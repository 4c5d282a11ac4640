#include "core/model/denial.hpp"

#include "core/base/escape.hpp"

namespace sbx {

Strings Denial::flags() const {
  constexpr std::pair<std::string_view, const char*> flag_of_key[] = {{"filesystem.read", "--read"},
                                                                      {"filesystem.write", "--write"},
                                                                      {"network.allow", "--allow-host"},
                                                                      {"env.allow", "--env"},
                                                                      {"sandbox.backend", "--backend"}};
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

}  // namespace sbx
