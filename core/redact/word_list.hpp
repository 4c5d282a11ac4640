#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sbx {

// Words that spaces divide. Nearly all other words are told from them by their initial and length alone.
class WordList {
 public:
  consteval WordList(const char* words) : words_(words) {
    for (std::size_t at = 0; at < words_.size();) {
      const std::string_view word = words_.substr(at, words_.find(' ', at) - at);
      lengths_[slot_of(word)] |= bit_of(word);
      at += word.size() + 1;
    }
  }

  constexpr bool has(std::string_view word) const {
    if (word.empty() || (lengths_[slot_of(word)] & bit_of(word)) == 0) return false;
    for (std::size_t at = words_.find(word); at != std::string_view::npos; at = words_.find(word, at + 1)) {
      const std::size_t end = at + word.size();
      if ((at == 0 || words_[at - 1] == ' ') && (end == words_.size() || words_[end] == ' ')) return true;
    }
    return false;
  }

 private:
  static constexpr std::size_t slot_of(std::string_view word) {
    return static_cast<unsigned char>(word[0]) % 32U;
  }
  static constexpr std::uint32_t bit_of(std::string_view word) { return 1U << word.size() % 32; }

  std::string_view words_;
  std::array<std::uint32_t, 32> lengths_{};
};

constexpr bool is_listed(std::string_view word, const WordList& list) { return list.has(word); }

}  // namespace sbx
