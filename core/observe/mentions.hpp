#pragma once

#include "core/model/sandbox_spec.hpp"

namespace sbx {

// Which paths a run was after, as far as its programs' arguments and scripts tell.

// Each argument, and the words in it: it may be a script, or "--output=FILE".
std::vector<std::string_view> words_in(const Strings& argv);
std::string path_named(std::string_view word, const SandboxSpec& spec, const std::string& directory);

// The text of the shell script that CALL runs, if it is a small one that the command can read.
std::string script_of(const ExecCall& call, const SandboxSpec& spec);
// Those that CALL was to make or change: the operands of cp, tee and the like, and what a script redirects
// to.
Strings paths_written_by(const ExecCall& call, const SandboxSpec& spec);

}  // namespace sbx
