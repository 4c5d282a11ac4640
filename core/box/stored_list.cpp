#include "core/box/stored_list.hpp"

#include "core/sys/files.hpp"

namespace sbx::box {

Strings read_list(const std::string& file) {
  const std::string text = read_file(file, std::size_t{4} << 30).value_or("");
  Strings items;
  for (const std::string_view item : split(text, '\0')) {
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

void write_list(const std::string& file, const Strings& items) {
  replace_file(file, join(items, {"\0", 1}) + '\0');
}

}  // namespace sbx::box
