#include "policy/settings/clean_settings.hpp"

#include "core/redact/secret_names.hpp"
#include "policy/settings/formats.hpp"
#include "policy/settings/url.hpp"

namespace sbx {
namespace {

// It is valid wherever a word is.
constexpr std::string_view withheld_mark = "sbx-withheld";

std::string path_without_tokens(std::string_view path) {
  Strings parts;
  bool is_announced = false, is_named = false;
  for (const std::string_view part : split(path, '/')) {
    // Some feeds are named by a UUID.
    const bool is_uuid = part.size() == 36 && std::ranges::count(part, '-') == 4;
    parts.emplace_back((is_announced && looks_generated(part)) ||
                               (looks_random(part) && !is_uuid && !is_named)
                           ? withheld_mark
                           : part);
    is_announced = is_listed(part, "t token key auth");
    is_named = is_listed(part, "_packaging repository artifactory");
  }
  return join(parts, "/");
}

std::string query_without_tokens(std::string_view query) {
  if (query.empty()) return {};
  Strings fields;
  for (const std::string_view field : split(query.substr(1), '&')) {
    const std::string_view name = field.substr(0, field.find('=') + 1), value = field.substr(name.size());
    const bool is_token = secrecy_of(name) != Secrecy::none || names_a_secret(name) || looks_generated(value);
    fields.push_back(cat(name, is_token ? withheld_mark : value));
  }
  return query[0] + join(fields, "&");
}

// Over HTTP a lone user name is often a token; over ssh it is just "git".
std::string without_url_secrets(std::string_view text, bool suspects_paths) {
  std::string clean;
  const char* done = text.data();
  for (const Url& url : urls_in(text)) {
    const std::string user = url.scheme.ends_with("ssh") && !url.login.empty()
                                 ? cat(url.login.substr(0, url.login.find(':')), '@')
                                 : "";
    const bool suspects_path = suspects_paths && url.scheme != "file";
    clean += cat(std::string_view(done, url.whole.data()), url.scheme, "://", user, url.host,
                 suspects_path ? path_without_tokens(url.path) : std::string(url.path),
                 query_without_tokens(url.query));
    done = url.whole.data() + url.whole.size();
  }
  return clean.append(done, text.data() + text.size());
}

// Cargo's tables of crates, and npm's registry for a scope: the keys are packages, which may have any name.
bool is_about_package(const Strings& keys) {
  return is_listed(keys[0], "patch replace") ||
         (keys.back().starts_with('@') && keys.back().ends_with(":registry"));
}

// One that is dropped without a word, since --login stands in for it.
bool is_plainly_login(const Strings& keys) {
  const std::string last = to_lower(keys.back());
  return secrecy_of(keys.back()) == Secrecy::certain || last.starts_with("//") || mentions(last, "auth") ||
         is_listed(last, "extraheader askpass") || std::ranges::any_of(keys, [](const std::string& key) {
           return mentions(to_lower(key), "credential") || is_listed(key, "servers http-basic");
         });
}

bool is_login(const Strings& keys, std::string_view value) {
  // What cargo is to ask for a token, unless that is a command.
  if (mentions(keys.back(), "credential-provider") && value.starts_with("cargo:") && !mentions(value, " ") &&
      !mentions(value, "stdout"))
    return false;
  const auto holds_logins = [](const std::string& key) {
    const std::string name = to_lower(key.substr(key.rfind(':') + 1));
    return is_listed(name, "credential credentials servers proxies http-basic") || name.ends_with("header") ||
           name.ends_with("headers") || name.ends_with("token");
  };
  // The last of these is how npm's keys for one registry start.
  return std::ranges::any_of(keys, holds_logins) || names_a_secret(keys.back()) ||
         is_secret(secrecy_of(keys.back()), value) ||
         (keys.back().starts_with("//") && mentions(keys.back(), "/:"));
}

}  // namespace

bool names_a_secret(std::string_view key) {
  constexpr std::string_view marks[] = {"token",       "passw",      "passphrase", "secret",   "_auth",
                                        "apikey",      "api-key",    "api_key",    "oauth",    "cookie",
                                        "credential",  "npmauth",    "header",     "smtppass", "privatekey",
                                        "private-key", "private_key"};
  const std::string lower = to_lower(key);
  return is_listed(lower, "pass key otp askpass sslkey sslcert") ||
         std::ranges::any_of(marks, [&lower](std::string_view mark) { return mentions(lower, mark); });
}

std::string SettingsCleaner::without_secrets(std::string_view text, Suspects suspects) const {
  const bool suspects_words = suspects == Suspects::random_words;
  if (suspects_words && looks_random(text) && text.find_first_of(" \t\n/:") == std::string_view::npos)
    return std::string(withheld_mark);
  return replace_all(redactor_.text(without_url_secrets(text, suspects_words)).bytes(), redaction_mark,
                     withheld_mark);
}

void SettingsCleaner::note_spoiled(std::string_view key) {
  const std::string shown = without_secrets(key, Suspects::random_words);
  if (!contains(spoiled_, shown)) spoiled_.push_back(shown);
}

std::optional<std::string> SettingsCleaner::clean_value(const Strings& keys, std::string_view value,
                                                        Suspects suspects) {
  const std::string& key = keys.back();
  if (is_listed(keys[0], "patch replace")) suspects = Suspects::only_known_forms;
  if (!is_about_package(keys) && is_login(keys, value)) {
    if (!value.empty() && !is_plainly_login(keys)) note_spoiled(contains(keys, "proxies") ? "proxies" : key);
    has_found_secrets_ = has_found_secrets_ || !value.empty();
    return std::nullopt;
  }
  // A proxy may be written without a scheme.
  const bool is_bare_proxy = mentions(to_lower(key), "proxy") && !mentions(value, "://");
  const std::string clean =
      without_secrets(is_bare_proxy ? value.substr(value.rfind('@') + 1) : value, suspects);
  const bool has_secret_key = std::ranges::any_of(keys, [&](const std::string& one) {
    return one != without_secrets(one, mentions(one, "://") ? suspects : Suspects::only_known_forms);
  });
  has_found_secrets_ = has_found_secrets_ || has_secret_key || clean != value;
  if (has_secret_key ||
      (clean != value && (mentions(clean, withheld_mark) || mentions(to_lower(key), "proxy"))))
    note_spoiled(key);
  return has_secret_key ? std::nullopt : std::optional(clean);
}

std::optional<std::string> SettingsCleaner::clean(std::string_view name, std::string_view text) {
  if (name.ends_with("vimrc")) return script_without_credentials(text, redactor_);
  // Comments go anyway, but the file must not be shown in their place.
  Spans tokens;
  find_tokens(text, tokens);
  has_found_secrets_ = !tokens.empty();
  return rewrite_settings(name, text,
                          [this](const Strings& keys, std::string_view value) -> std::optional<std::string> {
                            // Maven's repository is shown at its usual place, and its properties have any
                            // names.
                            if (keys.back() == "localRepository") return std::nullopt;
                            if (!contains(keys, "properties"))
                              return clean_value(keys, value, Suspects::random_words);
                            has_found_secrets_ = true;
                            note_spoiled("properties");
                            return std::nullopt;
                          });
}

git::Config SettingsCleaner::clean(const git::Config& config) {
  git::Config kept;
  for (git::ConfigEntry entry : config) {
    const bool names_repository = is_listed(entry.section, "remote submodule");
    const bool has_url = mentions(entry.value.value_or("") + entry.subsection.value_or(""), "://");
    const Suspects suspects =
        has_url && !names_repository ? Suspects::random_words : Suspects::only_known_forms;
    // A branch or an alias may have any name.
    if (entry.is("branch", "merge")) {
      kept.push_back(std::move(entry));
      continue;
    }
    if (entry.subsection && entry.section != "branch") {
      const std::string subsection = without_secrets(
          *entry.subsection, mentions(*entry.subsection, "://") ? suspects : Suspects::only_known_forms);
      has_found_secrets_ = has_found_secrets_ || subsection != entry.subsection;
      if (subsection != entry.subsection && mentions(subsection, withheld_mark))
        note_spoiled(cat(entry.section, '.', entry.name));
      entry.subsection = subsection;
    }
    const auto value = clean_value({entry.section, entry.section == "alias" ? entry.section : entry.name},
                                   entry.value.value_or(""), suspects);
    if (!value) continue;
    if (entry.value) entry.value = value;
    kept.push_back(std::move(entry));
  }
  return kept;
}

std::string script_without_credentials(std::string_view text, const Redactor& redactor) {
  // Whole, since a key spans lines.
  const std::string redacted = replace_all(redactor.text(text).bytes(), redaction_mark, "");
  std::string clean;
  for (const std::string_view line : split(redacted, '\n')) {
    const std::vector<std::string_view> words = split(trim(line), ' ');
    // Fish assigns with `set NAME VALUE`.
    const bool sets_secret =
        !words.empty() && words[0] == "set" && std::ranges::any_of(words, [](std::string_view word) {
          return secrecy_of(word) == Secrecy::certain;
        });
    clean += cat(sets_secret || trim(line).starts_with('#') ? "" : line, '\n');
  }
  return clean;
}

}  // namespace sbx
