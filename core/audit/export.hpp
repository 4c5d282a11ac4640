#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/text.hpp"

// RFC 4180, one row for each event. No cell holds a control character, or starts a spreadsheet's formula.
namespace sbx {

std::string csv_header();
std::string csv_row(std::string_view record);

// An ExportLogsServiceRequest of OpenTelemetry, in its JSON encoding and on one line. Each record is the
// body of a log record, so the chain can be checked at the other end, and its fields are the attributes.
std::string otlp_request(const Strings& records);

enum class ExportFormat { jsonl, csv, otlp };

// Gives WRITE the records after AFTER, up to the one that is newest at the start, in pieces of whole lines.
// No transaction is open meanwhile, so it may take its time. Throws if a prune overtakes it.
void export_log(const std::string& directory, ExportFormat format, std::optional<std::int64_t> after,
                const std::function<void(std::string_view)>& write);

}  // namespace sbx
