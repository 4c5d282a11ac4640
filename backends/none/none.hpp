#pragma once

#include "core/model/backend.hpp"

namespace sbx {

// No sandbox.
const Backend& none_backend();
// The same for --host, which a person approves instead, and which is never chosen otherwise.
const Backend& host_backend();

}  // namespace sbx
