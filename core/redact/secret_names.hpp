#pragma once

#include <string_view>

namespace sbx {

// What a name says of its value: nothing (PATH), that it may be a secret (key), or that it is (DB_PASSWORD).
enum class Secrecy { none, possible, certain };

// For a variable, flag, header or field, in any style: API_KEY, --api-key, X-Api-Key, apiKey.
Secrecy secrecy_of(std::string_view name);

// Whether VALUE, under a name of that secrecy, is a secret. Looks only at its start.
bool is_secret(Secrecy secrecy, std::string_view value);

// "$TOKEN", "${token}" and "$(cat file)" say where a secret is, not what it is.
bool is_expansion(std::string_view value);

}  // namespace sbx
