#pragma once

#include <string_view>

// The tables hold their lists as text, "a b c" or "a|b|c", which is easy to read and free to start with.
namespace sbx::judging {

// Removes the first item from LIST and returns it.
constexpr std::string_view take_item(std::string_view& list, char separator = ' ') {
  const std::size_t end = list.find(separator);
  const std::string_view item = list.substr(0, end);
  list.remove_prefix(end == std::string_view::npos ? list.size() : end + 1);
  return item;
}

template <typename Test>
constexpr bool any_item(std::string_view list, char separator, const Test& test) {
  while (!list.empty()) {
    if (test(take_item(list, separator))) return true;
  }
  return false;
}

constexpr bool has_item(std::string_view list, std::string_view wanted, char separator = ' ') {
  return any_item(list, separator, [wanted](std::string_view item) { return item == wanted; });
}

}  // namespace sbx::judging
