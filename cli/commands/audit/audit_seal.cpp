#include "cli/commands/commands.hpp"
#include "cli/output/print.hpp"
#include "core/audit/proof/verify.hpp"
#include "core/sys/caller.hpp"
#include "policy/config/load.hpp"

namespace sbx {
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
