#include "core/sys/procfs.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <charconv>

#include "core/base/text.hpp"
#include "core/sys/files.hpp"

namespace sbx {

namespace {

class StatFile {
 public:
  // The second field is the name, in parentheses, and may hold anything.
  explicit StatFile(const std::string& path) : text_(read_file(path).value_or("")) {
    if (const std::size_t end = text_.rfind(") "); end != std::string::npos)
      fields_ = split(std::string_view(text_).substr(end + 2), ' ');
  }
  StatFile(const StatFile&) = delete;

  explicit operator bool() const { return !fields_.empty(); }
  // Numbered as in proc(5).
  std::string_view word(std::size_t number) const {
    return number - 3 < fields_.size() ? fields_[number - 3] : "";
  }
  std::int64_t operator[](std::size_t number) const {
    std::int64_t value = 0;
    std::from_chars(word(number).data(), word(number).data() + word(number).size(), value);
    return value;
  }

 private:
  std::string text_;
  std::vector<std::string_view> fields_;
};

Duration time_of_ticks(std::int64_t ticks) { return Duration(ticks * 1000 / ::sysconf(_SC_CLK_TCK)); }

}  // namespace

std::optional<ProcessStatus> process_status(pid_t pid) {
  const StatFile stat(cat("/proc/", pid, "/stat"));
  if (!stat) return std::nullopt;
  return ProcessStatus{static_cast<pid_t>(stat[4]),
                       time_of_ticks(stat[14] + stat[15] + stat[16] + stat[17]),
                       static_cast<Bytes>(stat[24] * ::sysconf(_SC_PAGESIZE)),
                       stat[22],
                       static_cast<std::uint64_t>(stat[20]),
                       static_cast<std::uint32_t>(stat[7])};
}

std::optional<ThreadStatus> thread_status(pid_t thread) {
  const StatFile stat(cat("/proc/", thread, "/task/", thread, "/stat"));
  if (!stat) return std::nullopt;
  return ThreadStatus{stat.word(3) == "R" || stat.word(3) == "D", time_of_ticks(stat[14])};
}

std::string_view field_of(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(name)) return trim(line.substr(name.size()));
  }
  return {};
}

pid_t process_of(pid_t thread) {
  const std::string status = read_file(cat("/proc/", thread, "/status")).value_or("");
  return std::atoi(std::string(field_of(status, "Tgid:")).c_str());
}

bool proc_is_ours() {
  const std::string status = read_file("/proc/self/status").value_or("");
  const std::string_view ids = field_of(status, "NSpid:");
  return (ids.empty() ? field_of(status, "Pid:") : ids) == cat(::getpid());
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
