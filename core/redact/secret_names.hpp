#pragma once

#include <string_view>

namespace sbx {

// What a name says of its value: nothing (PATH), that it may be a secret (key), or that it is (DB_PASSWORD).
enum class Secrecy { none, possible, certain };

// For a variable, flag, header or field, in any style: API_KEY, --api-key, X-Api-Key, apiKey.
Secrecy secrecy_of(std::string_view name);

// Whether VALUE, under a name of that secrecy, is a secret. Looks only at its start.
bool is_secret(Secrecy secrecy, std::string_view value);

// As keys do and words do not: long, and with digits or capitals among the letters. Looks only at its start.
bool looks_generated(std::string_view value);
// Stricter, for where no name speaks for a secret: some part of TEXT is neither a word nor a version.
bool looks_random(std::string_view text);
// One that examples and test databases use, and that is a common word besides.
bool is_stock_password(std::string_view value);
// "$TOKEN", "${token}" and "$(cat file)" say where a secret is, not what it is.
bool is_expansion(std::string_view value);

}  // namespace sbx
