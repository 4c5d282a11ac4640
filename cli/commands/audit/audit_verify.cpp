#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/audit/filters.hpp"
#include "cli/output/print.hpp"
#include "core/audit/proof/verify.hpp"
#include "core/base/escape.hpp"
#include "core/base/json.hpp"
#include "core/base/messages.hpp"
#include "core/sys/caller.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"
#include "policy/config/load.hpp"

namespace sbx {
namespace {

constexpr std::size_t largest_seal_file = 16 << 20;

std::vector<Seal> read_seals(const Strings& paths) {
  std::vector<Seal> seals;
  for (const std::string& path : paths) {
    const std::optional<std::string> text = read_all(open_operand(path).get(), largest_seal_file);
    if (!text) throw system_error(cat("read ", shell_quote(path)), errno);
    std::ranges::move(parse_seals(*text), std::back_inserter(seals));
  }
  return seals;
}

std::string verification_json(const Verification& result, const LogExpectation& expected) {
  const auto or_null = [](std::int64_t seq) { return seq > 0 ? Json(seq) : Json(); };
  const std::optional<Fault>& fault = result.fault;
  return to_json_line({{"ok", !fault},
                       {"problem", fault ? Json(name_of(fault->kind)) : Json()},
                       {"seq", or_null(fault ? fault->seq : 0)},
                       {"message", fault ? Json(fault->message) : Json()},
                       {"events", result.events},
                       {"first", or_null(fault ? 0 : result.first)},
                       {"last", or_null(fault ? 0 : result.last)},
                       {"hash", fault || result.events == 0 ? Json() : Json(result.hash)},
                       {"pruned", or_null(result.pruned)},
                       {"sealed", or_null(result.sealed)},
                       {"key_checked", !expected.seals.empty() && !expected.public_key.empty()}});
}

std::string verification_text(const Verification& result, const LogExpectation& expected) {
  if (result.fault) return cat(styled(Style::red, "broken"), ": ", printable(result.fault->message));
  std::string text = cat(
      styled(Style::green, "ok"), ": ",
      result.events == 0 ? "no records" : cat("records ", result.first, " to ", result.last, " are whole"));
  if (result.pruned > 0) text += cat("; pruned up to ", result.pruned);
  if (expected.seals.empty()) return text;
  return text + (result.sealed >= result.first
                     ? cat("; sealed up to ", result.sealed)
                     : "; all that was sealed is gone, so only a newer seal can vouch for these");
}

void note_limits(const Verification& result, const LogExpectation& expected, bool is_file) {
  if (result.fault) {
    if (is_file && result.fault->kind == Fault::Kind::removed && result.fault->seq < result.first)
      note("if this file was exported with --after, verify it with the same option");
  } else if (!expected.seals.empty() && expected.public_key.empty()) {
    note(
        cat("the seal's key is ", expected.seals[0].public_key, "; give the one that you expect with --key"));
  } else if (is_file && expected.seals.empty() && result.events > 0) {
    note("nothing vouches for a file's last record, or that it is the last; --seal does");
  }
}

int verify(const Arguments& arguments, LogExpectation expected) {
  expected.seals = read_seals(arguments.all("seal"));
  const bool is_file = !arguments.operands.empty();
  const std::string directory = is_file ? "" : audit_directory(current_caller());
  if (!is_file && !expected.seals.empty() && expected.public_key.empty() && SigningKey::exists_in(directory))
    expected.public_key = SigningKey(directory).public_key();
  const Verification result = is_file ? verify_export(open_operand(arguments.operands[0]).get(), expected)
                                      : verify_log(directory, expected);
  print((arguments.has("json") ? verification_json : verification_text)(result, expected) + '\n');
  if (!arguments.has("json")) note_limits(result, expected, is_file);
  return result.fault ? exit_code::no : exit_code::yes;
}

std::vector<Option> audit_verify_options() {
  return {{"seal", "FILE", "also hold the log to the seals in this file", 0, true},
          {"key", "HEX", "the public key that they must bear (default: the log's own)"},
          {"after", "SEQ", "FILE was exported with this --after"},
          json_option};
}

Command::Work prepare_audit_verify(const Arguments& arguments) {
  const LogExpectation expected{
      .public_key = to_lower(arguments.value("key").value_or("")),
      .after = count_from(arguments, "after", "give the seq of a record, or 0").value_or(0)};
  if (arguments.has("key") && !is_public_key(expected.public_key))
    throw Error("--key is not a public key", "give the 64 hex digits of a seal's public_key");
  if (arguments.has("key") && !arguments.has("seal")) throw Error("--key needs --seal");
  if (arguments.has("after") && arguments.operands.empty()) throw Error("--after needs an exported FILE");
  return [arguments, expected] { return verify(arguments, expected); };
}

}  // namespace

const Command audit_verify_command{
    .name = "audit verify",
    .summary = "check that no record was changed, in the log or an export of it",
    .operands = "[FILE]",
    .options = audit_verify_options,
    .prepare = prepare_audit_verify};

namespace {

std::vector<Option> audit_seal_options() { return {{"json", "", "print JSON, as it does anyway"}}; }

Command::Work prepare_audit_seal(const Arguments& /*arguments*/) {
  return [] {
    print(seal_log(audit_directory(current_caller())).json() + '\n');
    return exit_code::yes;
  };
}

}  // namespace

const Command audit_seal_command{.name = "audit seal",
                                 .summary = "print a signed checkpoint of the log, to keep elsewhere",
                                 .options = audit_seal_options,
                                 .prepare = prepare_audit_seal};

}  // namespace sbx
