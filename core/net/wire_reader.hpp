#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sbx::net {

// As ssh writes it: after its length, in four bytes.
inline std::string ssh_string(std::string_view bytes) {
  std::string wire;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) wire += static_cast<char>(bytes.size() >> shift & 0xffU);
  return wire.append(bytes);
}

// Reads big-endian fields. Past the end it gives zeros and empty text, and remembers that it did.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t size) {
    is_short_ = is_short_ || size > rest_.size();
    const std::string_view taken = is_short_ ? std::string_view() : rest_.substr(0, size);
    rest_.remove_prefix(is_short_ ? rest_.size() : size);
    return taken;
  }

  std::size_t number(std::size_t size) {
    std::size_t value = 0;
    for (const char byte : take(size)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  // Bytes that follow their own length.
  std::string_view counted(std::size_t size_of_length) { return take(number(size_of_length)); }

  std::size_t left() const { return rest_.size(); }
  bool is_short() const { return is_short_; }

 private:
  std::string_view rest_;
  bool is_short_ = false;
};

}  // namespace sbx::net
