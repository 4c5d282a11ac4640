#include "core/sys/mount_table.hpp"

#include "core/sys/files.hpp"

namespace sbx {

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

}  // namespace sbx
