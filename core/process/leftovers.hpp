#pragma once

#include <map>

#include "core/base/text.hpp"

namespace sbx {

// Tells which of some paths were made or written after it was. A directory that is already there stands
// for its entries, other than dot files.
class Leftovers {
 public:
  explicit Leftovers(const Strings& paths);
  Strings written() const;

 private:
  std::map<std::string, std::string> versions() const;

  Strings files_, directories_;
  std::map<std::string, std::string> before_;
};

}  // namespace sbx
