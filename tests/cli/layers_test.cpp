#include <dirent.h>

#include "core/base/path.hpp"
#include "core/sys/files.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

// Gives the number of includes looked at.
int check_includes(const std::string& directory, const Strings& allowed) {
  constexpr std::string_view directive = "#include ";
  int count = 0;
  for (const DirectoryEntry& entry : list_directory(directory)) {
    const std::string path = join_path(directory, entry.name);
    if (entry.type == DT_DIR) count += check_includes(path, allowed);
    const std::string text = read_file(path).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      if (!line.starts_with(directive)) continue;
      const std::string_view target = line.substr(directive.size() + 1);
      const std::string layer(target.substr(0, target.find('/')));
      const bool is_library = line[directive.size()] == '<' && !is_directory(join_path(source_dir(), layer));
      CHECK_MESSAGE((is_library || (contains(allowed, layer) && !mentions(target, ".."))),
                    cat(path, ": ", line));
      ++count;
    }
  }
  return count;
}

TEST_CASE("includes run one way: cli, then policy and backends, then core") {
  const std::map<std::string, Strings> may_include{{"cli", {"cli", "policy", "backends", "core"}},
                                                   {"policy", {"policy", "core"}},
                                                   {"backends", {"backends", "core"}},
                                                   {"core", {"core"}}};
  for (const auto& layer : may_include) {
    CHECK(check_includes(join_path(source_dir(), layer.first), layer.second) > 0);
  }
}

}  // namespace
}  // namespace sbx::test
