#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/model/trusted_programs.hpp"
#include "core/redact/spans.hpp"
#include "core/sys/files.hpp"
#include "policy/credentials/lender.hpp"

namespace sbx {
namespace {

constexpr std::size_t largest_secret = 16 << 10;

std::string content_of_source(const std::string& what, std::string_view source, const Environment& callers) {
  const std::string where(source.substr(source.find(':') + 1));
  if (source.starts_with("env:")) {
    const auto variable = callers.find(where);
    if (variable == callers.end())
      throw Error(cat(what, " has no value: $", where, " is not set"), "export it");
    return variable->second;
  }
  std::optional<std::string> content = read_file(where, largest_secret);
  if (!content)
    throw system_error(cat("read ", what, " from ", where), errno, "name a file that holds just the value");
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  return content->substr(content->starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::string output_of_source(Lender& lender, const std::string& what, const std::string& script) try {
  check_names_no_suspect(script, lender.draft);
  if (lender.draft.is_dry_run) return "unasked";
  const HostResult result = lender.ask({"sh", "-c", script});
  if (!result.has_succeeded)
    throw Error("its command failed",
                "what it said is not shown, since that may hold the value. Run it yourself; sbx starts it in "
                "/, with no terminal, and with no project's directory on PATH");
  return result.out;
} catch (const Error& failure) {
  throw Error(cat(what, " has no value: ", failure.what()), failure.cure());
}

// A tool may keep it in its private home, and check how it starts.
std::string stand_in_for(const std::string& name, std::string_view value, const Place& place) {
  const std::string_view prefix = well_known_prefix(value);
  return cat(prefix, prefix.empty() ? "sbx_" : "sbx",
             sha256_hex(cat(place.workspace, '\0', name)).substr(0, prefix.empty() ? 36 : 33));
}

}  // namespace

void lend_secret(Lender& lender, const std::string& name, const SecretPolicy& secret) {
  const std::string what = cat("the secret ", name, " (", secret.from.origin.describe(), ')');
  const std::string& source = secret.from.value;
  const std::string value(trim(source.starts_with("command:")
                                   ? output_of_source(lender, what, source.substr(8))
                                   : content_of_source(what, source, lender.caller.environment)));
  if (value.empty())
    throw Error(cat(what, " is empty"), source.starts_with("command:") ? "its command must print the value"
                                                                       : cat("put its value in ", source));
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  if (value.size() > largest_secret || std::ranges::any_of(value, is_control))
    throw Error(cat(what, " cannot go into an HTTP header"),
                "make it one line of UTF-8 text, of at most 16 KB");
  lender.lent.secrets.push_back(
      {name, value, stand_in_for(name, value, lender.draft.place), values_of(secret.hosts)});
}

Strings secret_values(const Policy& policy, const Environment& callers) {
  Strings values;
  for (const auto& [name, secret] : policy.secrets) {
    try {
      if (!secret.from.value.starts_with("command:"))
        values.emplace_back(trim(content_of_source(name, secret.from.value, callers)));
    } catch (const Error&) {
      // lend_secret() says so, if the run gets that far.
    }
  }
  return values;
}

}  // namespace sbx
