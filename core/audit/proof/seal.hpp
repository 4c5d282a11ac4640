#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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

// "At TIME the log ran from record FIRST to record SEQ, whose hash was HASH."
struct Seal {
  std::string time;
  std::int64_t first = 0;
  std::int64_t seq = 0;
  std::string hash;
  std::string public_key;
  std::string signature;

  void sign(const SigningKey& key);
  bool is_genuine() const;
  std::string json() const;
};

// One seal, or one a line. What is not a seal comes back as one that is not genuine, and so does empty TEXT.
std::vector<Seal> parse_seals(std::string_view text);

// What a prune record's signature covers: the newest record that it removes, and that record's hash.
std::string prune_statement(std::int64_t through, std::string_view hash, std::string_view before);

}  // namespace sbx
