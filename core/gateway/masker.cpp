#include "core/gateway/masker.hpp"

#include <cctype>
#include <cstring>
#include <utility>

#include "core/base/digest.hpp"

namespace sbx::net {
namespace {

std::string percent_encoded(std::string_view value, std::string_view digits) {
  std::string text;
  for (const char character : value) {
    const auto byte = static_cast<unsigned char>(character);
    const bool is_plain = std::isalnum(byte) != 0 || contains(std::string_view("-._~"), character);
    text += is_plain ? cat(character) : cat('%', digits[byte >> 4], digits[byte & 15]);
  }
  return text;
}

// The characters that depend on VALUE alone, when SHIFT bytes come before it.
std::string base64_core(std::string_view value, std::size_t shift) {
  const std::size_t first = (shift * 8 + 5) / 6, end = (shift + value.size()) * 8 / 6;
  return to_base64(cat(std::string(shift, '\0'), value)).substr(first, end - first);
}

Strings forms_of(const std::string& value) {
  // Anything shorter turns up in Base64 by chance.
  constexpr std::size_t shortest_core = 7;
  const std::string quoted = replace_all(replace_all(value, "\\", "\\\\"), "\"", "\\\"");
  std::string markup = value;
  for (const auto& [from, to] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}})
    markup = replace_all(markup, from, to);
  Strings forms{value,
                quoted,
                replace_all(quoted, "/", "\\/"),
                markup,
                percent_encoded(value, "0123456789ABCDEF"),
                percent_encoded(value, "0123456789abcdef")};
  for (const std::size_t shift : {0, 1, 2}) {
    const std::string core = base64_core(value, shift);
    if (core.size() >= shortest_core) forms.insert(forms.end(), {core, replace_all(core, "/", "\\/")});
  }
  return forms;
}

std::size_t longest_unfinished(std::string_view text, std::string_view form) {
  for (std::size_t size = std::min(text.size(), form.size() - 1); size > 0; --size) {
    if (text[text.size() - size] == form[0] && text.ends_with(form.substr(0, size))) return size;
  }
  return 0;
}

}  // namespace

Masker::Masker(const Strings& values) {
  for (const std::string& value : values) {
    for (std::string& form : value.empty() ? Strings() : forms_of(value)) {
      if (!contains(forms_, form)) forms_.push_back(std::move(form));
    }
  }
}

void Masker::mask(std::string_view original, std::string& shown) const {
  for (const std::string& form : forms_) {
    for (std::size_t at = 0; at < original.size(); ++at) {
      const void* found = ::memmem(&original[at], original.size() - at, form.data(), form.size());
      if (found == nullptr) break;
      at = static_cast<std::size_t>(static_cast<const char*>(found) - original.data());
      shown.replace(at, form.size(), form.size(), '*');
    }
  }
}

std::string Masker::pass(std::string_view bytes) {
  const std::string original = cat(held_original_, bytes);
  std::string shown = cat(held_shown_, bytes);
  mask(original, shown);
  std::size_t held = 0;
  for (const std::string& form : forms_) held = std::max(held, longest_unfinished(original, form));
  held_original_ = original.substr(original.size() - held);
  held_shown_ = shown.substr(shown.size() - held);
  shown.resize(shown.size() - held);
  return shown;
}

std::string Masker::finish() {
  held_original_.clear();
  return std::exchange(held_shown_, {});
}

std::string Masker::whole(std::string_view text) const {
  std::string shown(text);
  mask(text, shown);
  return shown;
}

}  // namespace sbx::net
