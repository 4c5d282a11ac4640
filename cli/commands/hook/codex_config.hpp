#pragma once

#include <vector>

#include "cli/commands/hook/hook_site.hpp"
#include "core/base/error.hpp"

namespace sbx {

// Codex runs a hook only if config.toml has its digest. And it runs commands in a sandbox of its own, where
// sbx can neither write its log nor make a sandbox, unless a rule allows them.

// What makes Codex trust the hooks in NOW, which WORDS call, instead of those in OLD. Throws for a
// config.toml that cannot be edited.
SettingsEdits codex_edits(const HookSite& site, const std::vector<HookEntry>& old,
                          const std::vector<HookEntry>& now, const Strings& words);

// Why Codex would skip SITE's hook, or fail to run what it has wrapped.
std::vector<Error> codex_objections(const HookSite& site, const Strings& words);

}  // namespace sbx
