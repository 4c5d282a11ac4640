#include "policy/sandbox/clean_settings.hpp"

#include "core/base/text.hpp"

namespace sbx {
namespace {

bool names_a_secret(std::string_view key) {
  constexpr std::string_view marks[] = {"token",   "passw",    "secret", "_auth",  "apikey",
                                        "api-key", "api_key",  "oauth",  "cookie", "credential",
                                        "header",  "smtppass", "private"};
  const std::string lower = to_lower(key);
  return lower == "pass" || lower == "key" || lower == "otp" ||
         std::ranges::any_of(marks, [&lower](std::string_view mark) { return mentions(lower, mark); });
}

// Over HTTP a lone user name is often a token; over ssh it is just "git".
std::string without_url_passwords(std::string_view text) {
  std::string clean;
  for (std::size_t at = 0; (at = text.find("://")) != std::string_view::npos;) {
    const bool is_ssh = text.substr(0, at).ends_with("ssh");
    clean += text.substr(0, at + 3);
    text.remove_prefix(at + 3);
    const std::size_t user_end = text.substr(0, text.find_first_of("/ \t\"'")).rfind('@');
    if (user_end == std::string_view::npos) continue;
    if (is_ssh) clean += cat(text.substr(0, std::min(user_end, text.find(':'))), '@');
    text.remove_prefix(user_end + 1);
  }
  return clean.append(text);
}

bool is_credential(const git::ConfigEntry& entry) {
  if (entry.section == "alias") return false;
  return entry.section == "credential" || names_a_secret(entry.name) || entry.is("core", "askpass") ||
         entry.is("http", "sslkey") || entry.is("http", "sslcert") || entry.name == "gpgsign";
}

}  // namespace

git::Config without_credentials(const git::Config& config) {
  git::Config clean;
  for (git::ConfigEntry entry : config) {
    if (is_credential(entry)) continue;
    if (entry.subsection) entry.subsection = without_url_passwords(*entry.subsection);
    if (entry.value) entry.value = without_url_passwords(*entry.value);
    // A proxy may be written without a scheme.
    if (entry.name == "proxy" && entry.value) entry.value->erase(0, entry.value->rfind('@') + 1);
    clean.push_back(std::move(entry));
  }
  return clean;
}

std::string lines_without_credentials(std::string_view text) {
  std::string clean;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view content = trim(line);
    if (content.empty() || content.starts_with('#') || content.starts_with(';')) continue;
    const std::size_t equals = content.rfind('=', content.find_first_of("\"'"));
    const bool is_table = content.ends_with('}');
    const std::string_view key = is_table ? content : trim(content.substr(0, equals));
    if (equals != std::string_view::npos && names_a_secret(key)) continue;
    // The value may hold more equals signs, and pip also takes a colon for one.
    const std::size_t first = content.find_first_of("=:");
    if (first != std::string_view::npos && names_a_secret(trim(content.substr(0, first)))) continue;
    clean += without_url_passwords(line) + '\n';
  }
  return clean;
}

}  // namespace sbx
