#include <poll.h>

#include <nlohmann/json.hpp>

#include "cli/arguments/parse.hpp"
#include "cli/commands.hpp"
#include "cli/commands/background/found_run.hpp"
#include "cli/output/print.hpp"
#include "cli/output/terminal_filter.hpp"
#include "core/base/messages.hpp"
#include "core/jobs/job.hpp"

namespace sbx {
namespace {

void print_piece_as_json(const SpoolPiece& piece, Bytes dropped, bool is_alive) {
  Json object{
      {"offset", piece.offset}, {"next_offset", piece.end()}, {"dropped", dropped}, {"running", is_alive}};
  set_text(object, "data", piece.bytes);
  print(to_json_line(object) + '\n');
}

Command::Work prepare_logs(const Arguments& arguments) {
  const auto start =
      static_cast<Bytes>(count_from(arguments, "offset", "give a number of bytes").value_or(0));
  return [arguments, start] {
    const FoundRun run(arguments.operands[0]);
    const Job& job = run.background_job();
    const bool as_json = arguments.has("json"), is_filtered = !as_json && ::isatty(STDOUT_FILENO) != 0;
    TerminalFilter filter;
    for (Bytes offset = start;;) {
      const bool is_alive = job.is_alive();
      const SpoolPiece piece = read_spool(job.directory(), offset);
      const bool is_last = piece.bytes.empty() && !(is_alive && arguments.has("follow"));
      if (as_json && (!piece.bytes.empty() || (is_last && offset == start)))
        print_piece_as_json(piece, piece.offset - offset, is_alive);
      if (!as_json && piece.offset > offset)
        warn(cat("dropped ", piece.offset - offset, " bytes of older output"));
      if (!as_json) print(is_filtered ? filter.feed(piece.bytes) : piece.bytes);
      if (is_last) break;
      if (piece.bytes.empty()) ::poll(nullptr, 0, 30);
      offset = piece.end();
    }
    if (is_filtered) print(filter.finish());
    return exit_code::yes;
  };
}

std::vector<Option> logs_options() {
  return {
      {"follow", "", "go on until the run ends", 'f'}, {"offset", "N", "start at this byte"}, json_option};
}

}  // namespace

const Command logs_command{.name = "logs",
                           .summary = "print a background run's output",
                           .operands = "RUN",
                           .options = logs_options,
                           .prepare = prepare_logs};

}  // namespace sbx
