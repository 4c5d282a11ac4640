#pragma once

#include <cstring>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/base/error.hpp"

// Values as bytes, for another process of the same build. A struct that is not plain takes part by giving
// its members from fields(), as a tuple of references.
namespace sbx {

template <typename Value>
concept Plain = std::is_trivially_copyable_v<Value>;

class Packer {
 public:
  template <typename Value>
  void operator()(const Value& value) {
    if constexpr (Plain<Value>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      std::apply([this](const auto&... field) { ((*this)(field), ...); }, const_cast<Value&>(value).fields());
    }
  }

  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes += text;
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
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <typename Value>
  void operator()(Value& value) {
    if constexpr (Plain<Value>) {
      std::memcpy(static_cast<void*>(&value), take(sizeof value).data(), sizeof value);
    } else {
      std::apply([this](auto&... field) { ((*this)(field), ...); }, value.fields());
    }
  }

  void operator()(std::string& text) { text = take(count()); }

  template <typename Item>
  void operator()(std::vector<Item>& list) {
    list.clear();
    for (std::size_t left = count(); left > 0; --left) (*this)(list.emplace_back());
  }

  template <typename Order>
  void operator()(std::map<std::string, std::string, Order>& table) {
    for (std::size_t left = count(); left > 0; --left) {
      const std::string name(take(count()));
      (*this)(table[name]);
    }
  }

 private:
  std::size_t count() {
    std::size_t number = 0;
    (*this)(number);
    return number;
  }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Error("a message between sbx's processes is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

template <typename Value>
std::string pack(const Value& value) {
  Packer packer;
  packer(value);
  return std::move(packer.bytes);
}

template <typename Value>
Value unpack(std::string_view bytes) {
  Value value;
  Unpacker unpacker(bytes);
  unpacker(value);
  return value;
}

}  // namespace sbx
