#pragma once

#include "core/model/backend.hpp"

namespace sbx {

Backends all_backends();

}  // namespace sbx
