#pragma once

#include "core/base/text.hpp"

namespace sbx::net {

// Overwrites values in a stream with as many asterisks, so that stated lengths stay true. It knows each value
// as it is, and as a URL, JSON, HTML or Base64 would hold it.
class Masker {
 public:
  explicit Masker(const Strings& values);

  // Holds back only an end that may be the start of a value.
  std::string pass(std::string_view bytes);
  std::string finish();
  std::string whole(std::string_view text) const;

 private:
  void mask(std::string_view original, std::string& shown) const;

  Strings forms_;
  std::string held_original_, held_shown_;
};

}  // namespace sbx::net
