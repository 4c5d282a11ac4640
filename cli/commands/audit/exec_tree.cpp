#include "cli/commands/audit/exec_tree.hpp"

#include "cli/commands/audit/run_text.hpp"
#include "core/audit/run_record.hpp"

namespace sbx {
namespace {

struct Branches {
  std::string_view middle, last, passing;
};
constexpr Branches unicode_branches{"├─ ", "└─ ", "│  "};
constexpr Branches ascii_branches{"|- ", "`- ", "|  "};

std::size_t levels_that_fit(std::size_t width) {
  return width == 0 ? 20 : std::max<std::size_t>(width / 5, 8) - 6;
}

// FOLLOWING has the next sibling, or 0, of each node from the root down. Levels beyond LEVELS would push the
// command off the line, so there the depth is given as a number.
std::string branch_to(const std::vector<std::size_t>& following, std::size_t levels,
                      const Branches& branches) {
  const std::size_t depth = following.size() - 1;
  std::string text;
  for (std::size_t level = 1; level < std::min(depth, levels); ++level)
    text += following[level] != 0 ? branches.passing : "   ";
  if (depth > levels) return cat(text, following[levels] != 0 ? branches.passing : "   ", '[', depth, "] ");
  if (depth > 0) text += following.back() != 0 ? branches.middle : branches.last;
  return text;
}

}  // namespace

void ExecTree::add(const Json& exec) {
  const std::size_t index = nodes_.size();
  nodes_.push_back({.id = number_field(exec, "id").value_or(0),
                    .at = duration_text(exec, "at_ms"),
                    .risk = risk_cell(exec),
                    .command = exec_cell(exec)});
  const auto found = index_of_id_.find(number_field(exec, "parent").value_or(-1));
  Node& parent = nodes_[found == index_of_id_.end() ? 0 : found->second];
  (parent.last_child == 0 ? parent.first_child : nodes_[parent.last_child].next_sibling) = index;
  parent.last_child = index;
  index_of_id_[nodes_[index].id] = index;
}

std::string ExecTree::lines(std::size_t width, bool unicode) const {
  Table table({{"EXEC", true, 2}, {"AT", true, 3}, {"RISK", false, 1}, {"PROGRAM"}}, width);
  std::vector<std::size_t> following;
  for (std::size_t index = nodes_[0].first_child; index != 0;) {
    const Node& node = nodes_[index];
    following.push_back(node.next_sibling);
    const std::string branch =
        branch_to(following, levels_that_fit(width), unicode ? unicode_branches : ascii_branches);
    table.add({{cat(node.id)}, {node.at}, node.risk, {branch + node.command.text, node.command.style}});
    for (index = node.first_child; index == 0 && !following.empty(); following.pop_back())
      index = following.back();
  }
  return table.take_lines();
}

}  // namespace sbx
