#pragma once

#include <string_view>

#include "core/base/units.hpp"

namespace sbx {

// One read of a command's output, and the screen that it was meant for.
struct OutputPiece {
  std::string_view bytes;
  bool is_error = false;
  Duration at{};
  bool is_terminal = false;
  int columns = 80;
  int rows = 24;
};

}  // namespace sbx
