#include "core/changes/box/baseline.hpp"

#include <charconv>

#include "core/base/error.hpp"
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

Baseline read_baseline(const std::string& file) {
  const std::optional<std::string> text = read_file(file, std::size_t{4} << 30);
  if (!text && errno != ENOENT) throw system_error("read " + file, errno);
  Baseline baseline;
  for (std::string_view record : text ? split(*text, '\0') : std::vector<std::string_view>()) {
    if (record.empty()) continue;
    const auto next_word = [&] {
      const std::size_t end = record.find(' ');
      if (end == std::string_view::npos)
        throw Error(file + " is damaged", "save what you need with `sbx box get`, and reset the box");
      return std::exchange(record, record.substr(end + 1)).substr(0, end);
    };
    const auto read = [&](auto& number) {
      const std::string_view word = next_word();
      std::from_chars(word.data(), word.data() + word.size(), number);
    };
    Base base;
    read(base.host.mode);
    read(base.host.inode);
    read(base.host.size);
    read(base.host.changed);
    base.is_unknown = next_word() == "1";
    read(base.box_unchanged_at);
    base.digest = next_word();
    baseline.emplace(record, std::move(base));
  }
  return baseline;
}

void write_baseline(const std::string& file, const Baseline& baseline) {
  std::string text;
  for (const auto& [path, base] : baseline) {
    text += cat(base.host.mode, ' ', base.host.inode, ' ', base.host.size, ' ', base.host.changed, ' ',
                base.is_unknown ? 1 : 0, ' ', base.box_unchanged_at, ' ', base.digest, ' ', path, '\0');
  }
  replace_file(file, text);
}

}  // namespace sbx::box
