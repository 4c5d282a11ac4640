#include "core/redact/secret_names.hpp"

#include "core/base/text.hpp"
#include "core/redact/characters.hpp"

namespace sbx {
namespace {

// These count anywhere in a name, also at the end of a longer part: PGPASSWORD, SECRET_KEY_BASE.
constexpr std::string_view secret_endings[] = {"password", "passwd",    "passphrase", "secret",    "token",
                                               "apikey",   "accesskey", "secretkey",  "privatekey"};
// These count only as its last part.
constexpr std::string_view secret_last_parts =
    "pass pwd pw sshpass storepass keypass passcode credential credentials creds authorization cookie";
constexpr std::string_view doubtful_last_parts =
    "key keys auth pat sig signature session bearer secrets tokens";
// With one of these before it, "key" is beyond doubt.
constexpr std::string_view secret_key_kinds =
    "api access private auth account app client encryption signing master license deploy shared subscription";
// So is any other variable that ends in _KEY, but for these.
constexpr std::string_view harmless_key_kinds =
    "sort primary foreign public pub cache partition object s gpg";
// A name that ends so holds something about a secret: --password-file, TOKEN_URL.
constexpr std::string_view describing_last_parts =
    "file files path dir stdin fd env var url uri endpoint name id ids arn type format length len size count "
    "limit ttl expiry timeout command cmd helper store prompt policy mode method header enabled required";
// A flag that starts so takes no value: --no-password, --with-token.
constexpr std::string_view switch_first_parts = "no ask with without use skip show print prompt allow";

// "X-Api-Key" and "xApiKey" both give x, api, key. Digits are left out.
Strings parts_of_name(std::string_view name) {
  Strings parts;
  char previous = 0;
  for (const char c : name) {
    if (ascii::is_letter(c)) {
      if (!ascii::is_letter(previous) || (ascii::is_lower(previous) && ascii::is_upper(c)))
        parts.emplace_back();
      parts.back() += ascii::is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    previous = c;
  }
  return parts;
}

bool has_secret_ending(std::string_view part) {
  return std::ranges::any_of(secret_endings,
                             [part](std::string_view ending) { return part.ends_with(ending); });
}

bool names_secret_key(std::string_view name, const Strings& parts) {
  if (parts.size() < 2 || parts.back() != "key") return false;
  const std::string& kind = parts[parts.size() - 2];
  return is_listed(kind, secret_key_kinds) ||
         (name.ends_with("_KEY") && !is_listed(kind, harmless_key_kinds));
}

// As keys are and words are not: long, and with digits or capitals among the letters.
bool looks_generated(std::string_view value) {
  const auto belongs = [](char c) { return ascii::is_alphanumeric(c) || ascii::is_one_of(c, "+/=_-%"); };
  value = value.substr(0, 64);
  const std::string_view run = value.substr(0, ascii::skip(value, 0, belongs));
  if (run.size() < 12 || run.starts_with('/')) return false;
  const auto capitals = std::ranges::count_if(run, ascii::is_upper);
  return std::ranges::any_of(run, ascii::is_digit) ||
         (capitals > 3 && std::ranges::any_of(run, ascii::is_lower));
}

}  // namespace

bool is_listed(std::string_view word, std::string_view list) {
  if (word.empty()) return false;
  for (std::size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

Secrecy secrecy_of(std::string_view name) {
  const Strings parts = parts_of_name(name);
  if (parts.empty() || name == "PWD") return Secrecy::none;
  const std::string& last = parts.back();
  if (names_secret_key(name, parts) || is_listed(last, secret_last_parts) ||
      std::ranges::any_of(parts, has_secret_ending)) {
    if (is_listed(last, describing_last_parts)) return Secrecy::none;
    const bool is_switch = name.starts_with('-') && is_listed(parts[0], switch_first_parts);
    return is_switch ? Secrecy::possible : Secrecy::certain;
  }
  return is_listed(last, doubtful_last_parts) ? Secrecy::possible : Secrecy::none;
}

bool is_secret(Secrecy secrecy, std::string_view value) {
  if (secrecy == Secrecy::none || value.empty()) return false;
  if (secrecy == Secrecy::possible) return looks_generated(value);
  return value.size() > 5 || !is_listed(to_lower(value), "true false yes no on off null none 0 1");
}

}  // namespace sbx
