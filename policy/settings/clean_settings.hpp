#pragma once

#include "core/changes/git/config.hpp"
#include "core/redact/redactor.hpp"

namespace sbx {

// For the key of a setting.
bool names_a_secret(std::string_view key);

// Takes the secrets out of one file of settings. Logins go, since --login adds them. Any other secret, such
// as a token in a URL's path, is replaced, so that its tool fails instead of turning to its default.
class SettingsCleaner {
 public:
  explicit SettingsCleaner(const Redactor& redactor) : redactor_(redactor) {}

  // The file's NAME tells its format. Nothing if it cannot be understood.
  std::optional<std::string> clean(std::string_view name, std::string_view text);
  git::Config clean(const git::Config& config);

  bool has_found_secrets() const { return has_found_secrets_; }
  // The keys of the settings that no longer do what they did, logins aside.
  const Strings& spoiled() const { return spoiled_; }

 private:
  // Where names of repositories and keys are at home, a random word is no sign of a secret.
  enum class Suspects { random_words, only_known_forms };

  std::optional<std::string> clean_value(const Strings& keys, std::string_view value, Suspects suspects);
  std::string without_secrets(std::string_view text, Suspects suspects) const;
  void note_spoiled(std::string_view key);

  const Redactor& redactor_;
  bool has_found_secrets_ = false;
  Strings spoiled_;
};

// For a shell's start-up file: each secret is taken out of its line.
std::string script_without_credentials(std::string_view text, const Redactor& redactor);

}  // namespace sbx
