#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "cli/output/table.hpp"
#include "core/base/json.hpp"

namespace sbx {

// The programs of one run, each under the one that started it.
class ExecTree {
 public:
  // In the order of the log. One whose parent has not come before it is a root.
  void add(const Json& exec);
  // A table that fits WIDTH; empty if there are no programs.
  std::string lines(std::size_t width, bool unicode) const;

 private:
  // Nodes are linked by index. The first stands for the run, so 0 also means "none".
  struct Node {
    std::int64_t id = 0;
    std::string at;
    Cell risk, command;
    std::size_t first_child = 0, last_child = 0, next_sibling = 0;
  };

  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::unordered_map<std::int64_t, std::size_t> index_of_id_;
};

}  // namespace sbx
