#pragma once

#include "core/model/sandbox_spec.hpp"
#include "core/model/verdict.hpp"
#include "core/run/choose_backend.hpp"

namespace sbx {

// What a person needs in order to decide: the whole command, why it needs approval, and what it could reach.
std::string approval_question(const Verdict& verdict, const EnvPolicy& env, const SandboxSpec& spec,
                              const Choice& choice);

}  // namespace sbx
