#pragma once

#include <array>
#include <cstring>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "core/base/error.hpp"
#include "core/sys/fd.hpp"

// Values as bytes, for another process of the same build. A struct that is not trivially copyable gives its
// members from fields(), as a tuple of references.
namespace sbx {

template <typename Value>
concept HasFields = requires(Value value) {
  value.fields();
};

class Packer {
 public:
  template <typename Value>
  void operator()(const Value& value) {
    if constexpr (HasFields<Value>) {
      std::apply([this](const auto&... field) { ((*this)(field), ...); }, const_cast<Value&>(value).fields());
    } else {
      static_assert(std::is_trivially_copyable_v<Value>);
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes += text;
  }
  void operator()(const Fd& fd) {
    (*this)(static_cast<bool>(fd));
    if (fd) descriptors.push_back(fd.get());
  }
  template <typename Item>
  void operator()(const std::optional<Item>& item) {
    (*this)(item.has_value());
    if (item) (*this)(*item);
  }
  template <typename... Kinds>
  void operator()(const std::variant<Kinds...>& one) {
    (*this)(one.index());
    std::visit([this](const auto& value) { (*this)(value); }, one);
  }
  template <typename Item>
  void operator()(const std::vector<Item>& list) {
    (*this)(list.size());
    for (const Item& item : list) (*this)(item);
  }
  template <typename Order>
  void operator()(const std::map<std::string, std::string, Order>& table) {
    (*this)(table.size());
    for (const auto& [name, value] : table) {
      (*this)(name);
      (*this)(value);
    }
  }

  std::string bytes;
  std::vector<int> descriptors;
};

// Throws for bytes that no Packer made: the other process may have been taken over.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes, std::list<Fd> descriptors = {})
      : rest_(bytes), descriptors_(std::move(descriptors)) {}

  template <typename Value>
  void operator()(Value& value) {
    if constexpr (HasFields<Value>) {
      std::apply([this](auto&... field) { ((*this)(field), ...); }, value.fields());
    } else {
      std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
    }
  }
  void operator()(bool& flag) { flag = take(1)[0] != 0; }
  void operator()(std::string& text) { text = take(next<std::size_t>()); }
  void operator()(Fd& fd) {
    if (!next<bool>()) return;
    require(!descriptors_.empty());
    fd = std::move(descriptors_.front());
    descriptors_.pop_front();
  }
  template <typename Item>
  void operator()(std::optional<Item>& item) {
    item.reset();
    if (next<bool>()) item = next<Item>();
  }
  template <typename... Kinds>
  void operator()(std::variant<Kinds...>& one) {
    const auto index = next<std::size_t>();
    require(index < sizeof...(Kinds));
    std::size_t position = 0;
    ((position++ == index ? void(one = next<Kinds>()) : void()), ...);
  }
  template <typename Item>
  void operator()(std::vector<Item>& list) {
    list.clear();
    for (auto left = next<std::size_t>(); left > 0; --left) list.push_back(next<Item>());
  }
  template <typename Order>
  void operator()(std::map<std::string, std::string, Order>& table) {
    for (auto left = next<std::size_t>(); left > 0; --left) (*this)(table[next<std::string>()]);
  }

  template <typename Value>
  Value next() {
    Value value{};
    (*this)(value);
    return value;
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Error("a message between sbx's processes is malformed");
  }

  std::string_view take(std::size_t size) {
    require(size <= rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
  std::list<Fd> descriptors_;
};

template <typename Value>
std::string pack(const Value& value) {
  Packer packer;
  packer(value);
  return std::move(packer.bytes);
}

template <typename Value>
Value unpack(std::string_view bytes) {
  return Unpacker(bytes).next<Value>();
}

}  // namespace sbx
