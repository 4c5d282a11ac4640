#pragma once

#include "core/base/text.hpp"

namespace sbx {

// A URL as a setting spells it, which is less strictly than the standard does. The parts lie in the text.
struct Url {
  std::string_view whole, scheme;
  std::string_view login;  // "user:password", without its @
  std::string_view host;   // with its port
  std::string_view path, query;
};

std::vector<Url> urls_in(std::string_view text);

}  // namespace sbx
