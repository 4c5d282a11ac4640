#pragma once

#include "core/base/text.hpp"

namespace sbx {

// Where a run's changes go.
enum class Holding {
  none,    // to the host
  named,   // to a box that lasts, with its own home
  review,  // to a new box, which goes if nothing has changed
  trial,   // nowhere, and that for every writable path
};

// Something that was done to a box, for the log.
struct BoxChange {
  std::string action;  // "created", "used", "applying", "applied", "put", "reset" or "removed"
  std::string name;
  std::string workspace;
  Strings paths;  // those applied or put
};

}  // namespace sbx
