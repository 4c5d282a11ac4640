#include "core/audit/export/export.hpp"

#include "core/audit/export/csv.hpp"
#include "core/audit/export/otlp.hpp"
#include "core/audit/log_reader.hpp"
#include "core/audit/schema.hpp"
#include "core/base/messages.hpp"

namespace sbx {
namespace {

// A page is one OTLP request, and collectors commonly take 4 MB.
constexpr std::size_t most_page_records = 512;
constexpr std::size_t most_page_bytes = 256 << 10;

// Moves REACHED to the last record given.
Strings next_page(Database& database, std::int64_t& reached, std::int64_t last) {
  const Database::Transaction transaction(database, Database::Access::read);
  if (head_of(database).pruned > reached)
    throw Error(cat("the records after ", reached, " were pruned during the export"), "export again");
  Strings records;
  Database::Rows rows =
      database.query("SELECT seq,record FROM events WHERE seq>? AND seq<=? ORDER BY seq", {reached, last});
  for (std::size_t size = 0; size < most_page_bytes && records.size() < most_page_records && rows.next();) {
    reached = rows.number(0);
    size += records.emplace_back(rows.text(1)).size();
  }
  return records;
}

std::string page_text(const Strings& records, ExportFormat format) {
  if (format == ExportFormat::otlp) return otlp_request(records) + '\n';
  if (format == ExportFormat::jsonl) return join(records, "\n") + '\n';
  std::string rows;
  for (const std::string& record : records) rows += csv_row(record);
  return rows;
}

// A collector that resumes must learn of what it will never get.
void warn_of_gap(std::int64_t after, const Head& head) {
  if (after < head.pruned) warn(cat("records ", after + 1, " to ", head.pruned, " are pruned"));
  if (after > head.seq)
    warn(cat("the log has only ", head.seq, " records, not ", after, "; it may be a new one"));
}

}  // namespace

void export_log(const std::string& directory, ExportFormat format, std::optional<std::int64_t> after,
                const std::function<void(std::string_view)>& write) {
  const std::unique_ptr<Database> database = open_log_if_present(log_path(directory));
  const Head head = database ? head_of(*database) : Head();
  if (after) warn_of_gap(*after, head);
  if (format == ExportFormat::csv) write(csv_header());
  for (std::int64_t reached = std::max(after.value_or(0), head.pruned); reached < head.seq;) {
    const Strings records = next_page(*database, reached, head.seq);
    if (records.empty()) {
      throw damaged_log_error(database->path(), cat("the records after ", reached, " are missing"));
    }
    write(page_text(records, format));
  }
}

}  // namespace sbx
