#include "core/sys/procfs.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <charconv>

#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {

std::optional<ProcessStatus> process_status(pid_t pid) {
  const std::string stat = read_file(cat("/proc/", pid, "/stat")).value_or("");
  // The second field is the name, in parentheses, and may hold anything.
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const std::vector<std::string_view> fields = split(std::string_view(stat).substr(name_end + 2), ' ');
  // Numbered as in proc(5).
  const auto field = [&fields](std::size_t number) {
    const std::string_view text = number - 3 < fields.size() ? fields[number - 3] : "";
    std::int64_t value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value;
  };
  const std::int64_t ticks = field(14) + field(15) + field(16) + field(17);
  return ProcessStatus{static_cast<pid_t>(field(4)),
                       Duration(ticks * 1000 / ::sysconf(_SC_CLK_TCK)),
                       static_cast<Bytes>(field(24) * ::sysconf(_SC_PAGESIZE)),
                       field(22),
                       static_cast<std::uint64_t>(field(20)),
                       stat[name_end + 2]};
}

pid_t process_of(pid_t thread) {
  constexpr std::string_view label = "\nTgid:";
  const std::string status = read_file(cat("/proc/", thread, "/status")).value_or("");
  const std::size_t at = status.find(label);
  return at == std::string::npos ? 0 : std::atoi(&status[at + label.size()]);
}

Usage reaped_usage() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  const std::int64_t microseconds = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 +
                                    usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
  return {.cpu = Duration(microseconds / 1000), .max_rss_kb = static_cast<std::uint64_t>(usage.ru_maxrss)};
}

Strings mount_points() {
  const std::string table = read_file("/proc/self/mounts", 64 << 20).value_or("");
  Strings points;
  for (const std::string_view line : split(table, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 2) continue;
    std::string point(fields[1]);
    for (const auto& [escaped, plain] :
         {std::pair{"\\040", " "}, {"\\011", "\t"}, {"\\012", "\n"}, {"\\134", "\\"}})
      point = replace_all(point, escaped, plain);
    points.push_back(std::move(point));
  }
  return points;
}

std::string program_of(pid_t pid) {
  return std::string(trim(read_file(cat("/proc/", pid, "/comm")).value_or("")));
}

}  // namespace sbx
