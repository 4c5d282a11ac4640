#pragma once

#include "policy/sandbox/home_paths.hpp"
#include "policy/sandbox/view_builder.hpp"

// What every command is shown, and what none is. Grants must have been added first.
namespace sbx {

void add_system_paths(ViewBuilder& view, const Caller& caller, NetworkMode network);
// The name service of a user from LDAP or sssd is out of reach inside, so the account joins the files.
void add_account(ViewBuilder& view, uid_t uid);
void add_home_paths(ViewBuilder& view, const HomePaths& home);
// The program's own file, the directories on PATH, and the toolchains that variables name.
void add_program_paths(ViewBuilder& view, const SandboxSpec& spec, const HomePaths& home);
// GitHub's runner writes a step's script to a file in $RUNNER_TEMP, and names that in ARGV.
void add_step_script(ViewBuilder& view, const Strings& argv, const Caller& caller, const HomePaths& home);
// sbx's state, configuration and policy files, and the sources of secrets.
void add_own_paths(ViewBuilder& view, const Caller& caller, const Policy& policy, const Place& place);

}  // namespace sbx
