#include "policy/risk/script/braces.hpp"

#include <optional>

#include "policy/risk/script/number.hpp"

namespace sbx::judging {
namespace {

constexpr std::size_t most_brace_words = 256;

// "1..5" or "a..e"; none if TEXT is neither. A step is passed over, which only adds words.
Words range_items(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return {};
  const std::string_view from = text.substr(0, dots);
  const std::string_view to = text.substr(dots + 2, text.find("..", dots + 2) - dots - 2);
  const std::optional<int> first = number_in<int>(from);
  const std::optional<int> last = number_in<int>(to);
  Words items;
  if (first && last) {
    constexpr long longest = 8;
    const long low = std::min(*first, *last);
    const long high = std::max(*first, *last);
    if (high - low > longest) return {Word(from), Word(to)};
    for (long number = low; number <= high; ++number) items.emplace_back(std::to_string(number));
  } else if (from.size() == 1 && to.size() == 1) {
    for (char c = std::min(from[0], to[0]); c < std::max(from[0], to[0]); ++c)
      items.emplace_back(std::string(1, c));
    items.emplace_back(std::max(from, to));
  }
  return items;
}

struct BraceGroup {
  std::size_t begin = 0;
  std::size_t end = 0;
  Words items;
};

// The group that closes first, so an innermost one.
std::optional<BraceGroup> first_group(const Word& word) {
  const std::string_view text = word.text();
  std::vector<std::size_t> marks;  // of the open braces and their commas
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (word.piece_at(at) != Piece::brace) continue;
    if (text[at] == '{' || (text[at] == ',' && !marks.empty())) marks.push_back(at);
    if (text[at] != '}' || marks.empty()) continue;
    BraceGroup group{at, at + 1, {}};
    if (text[marks.back()] == '{') {
      constexpr std::size_t longest_range = 40;
      group.begin = marks.back();
      marks.pop_back();
      if (at - group.begin < longest_range)
        group.items = range_items(text.substr(group.begin + 1, at - group.begin - 1));
    }
    for (; text[group.begin] != '{'; marks.pop_back()) {
      group.items.push_back(word.slice(marks.back() + 1, group.begin - marks.back() - 1));
      group.begin = marks.back();
      if (text[group.begin] == '{') std::reverse(group.items.begin(), group.items.end());
    }
    if (!group.items.empty()) return group;
  }
  return std::nullopt;
}

}  // namespace

Words expand_braces(const Word& word, Budget& budget) {
  Words done;
  Words pending{word};
  while (!pending.empty() && done.size() < most_brace_words && !budget.is_spent()) {
    const Word next = std::move(pending.back());
    pending.pop_back();
    const std::optional<BraceGroup> group = first_group(next);
    if (!group) {
      done.push_back(next.remarked(Piece::brace, Piece::literal));
      continue;
    }
    for (auto item = group->items.rbegin(); item != group->items.rend(); ++item) {
      pending.push_back(next.slice(0, group->begin).append(*item).append(next.slice(group->end)));
      if (!budget.spend(pending.back().text().size())) break;
    }
  }
  if (!pending.empty()) done.emplace_back("{...}", Piece::unknown);
  return done;
}

}  // namespace sbx::judging
