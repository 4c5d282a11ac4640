#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace sbx {

// The log's Ed25519 key, whose seed is the file audit.key beside it. Public keys and signatures are hex.
class SigningKey {
 public:
  // Makes the key if there is none. Throws if the file is damaged, or open to others.
  explicit SigningKey(const std::string& directory);
  SigningKey(const SigningKey&) = delete;
  ~SigningKey();

  static bool exists_in(const std::string& directory);

  const std::string& public_key() const { return public_key_; }
  std::string sign(std::string_view message) const;

 private:
  std::array<unsigned char, 64> secret_{};
  std::string public_key_;
};

bool is_public_key(std::string_view text);
bool is_signed_by(std::string_view public_key, std::string_view message, std::string_view signature);

}  // namespace sbx
