#include <doctest/doctest.h>

#include "core/base/text.hpp"
#include "core/sys/files.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

TEST_CASE("the fuzzers' seeds and findings keep every property") {
  for (const fuzz::Target& target : fuzz::targets()) {
    const std::string directory = cat(source_dir(), "/tests/fuzz/corpus/", target.name);
    const std::vector<DirectoryEntry> inputs = list_directory(directory);
    CHECK_FALSE(inputs.empty());
    for (const DirectoryEntry& input : inputs) {
      const std::string path = cat(directory, '/', input.name);
      CAPTURE(path);
      CHECK_NOTHROW(target.run(read_file(path).value()));
    }
  }
}

}  // namespace
}  // namespace sbx::test
