#pragma once

#include <string>

#include "core/base/text.hpp"

namespace sbx {

// An ExportLogsServiceRequest of OpenTelemetry, in its JSON encoding and on one line. Each record is the
// body of a log record, so the chain can be checked at the other end, and its fields are the attributes.
std::string otlp_request(const Strings& records);

}  // namespace sbx
