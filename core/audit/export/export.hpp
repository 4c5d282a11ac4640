#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace sbx {

enum class ExportFormat { jsonl, csv, otlp };

// Gives WRITE the records after AFTER, up to the one that is newest at the start, in pieces of whole lines.
// No transaction is open meanwhile, so it may take its time. Throws if a prune overtakes it.
void export_log(const std::string& directory, ExportFormat format, std::optional<std::int64_t> after,
                const std::function<void(std::string_view)>& write);

}  // namespace sbx
