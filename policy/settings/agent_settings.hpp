#pragma once

#include "core/base/json.hpp"
#include "core/redact/redactor.hpp"

namespace sbx {

// As agents write it, comments and trailing commas included. Null for anything but an object.
Json parse_agents_json(std::string_view text);
// Those of KEYS that OBJECT has.
Json only_keys(const Json& object, const Strings& keys);

struct AgentSettings {
  std::string text;
  Strings dropped;  // the keys that held secrets
};

// An agent's file in JSON or TOML, without its secrets; and with only KEYS, if there are any. Unlike another
// tool's, it loses nothing on suspicion, since that could be a rule that restricts the agent. Nothing if TEXT
// cannot be understood.
std::optional<AgentSettings> clean_agent_settings(std::string_view name, std::string_view text,
                                                  const Strings& keys, const Redactor& redactor);

}  // namespace sbx
