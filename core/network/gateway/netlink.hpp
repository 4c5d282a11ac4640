#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace sbx::net {

template <typename Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Requests to the kernel, as netlink(7) lays them out.
class NetlinkBatch {
 public:
  using Content = std::function<void()>;

  // ATTRIBUTES calls the functions below.
  void request(
      int type, int flags, std::string_view header, const Content& attributes = [] {});
  void bytes(int type, std::string_view value);
  void text(int type, const std::string& value) { bytes(type, {value.c_str(), value.size() + 1}); }
  void big_endian(int type, std::uint32_t value);
  void nested(int type, const Content& attributes);

  // Gives 0, or the first error.
  int send(int socket) const;

 private:
  std::string buffer_;
};

}  // namespace sbx::net
