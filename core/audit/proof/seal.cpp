#include "core/audit/proof/seal.hpp"

#include <fcntl.h>
#include <sodium.h>

#include <nlohmann/json.hpp>

#include "core/audit/run_record.hpp"
#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/path.hpp"
#include "core/base/text.hpp"
#include "core/sys/fd.hpp"
#include "core/sys/files.hpp"

namespace sbx {
namespace {

template <std::size_t size>
using KeyBytes = std::array<unsigned char, size>;

std::string key_path(const std::string& directory) { return join_path(directory, "audit.key"); }

// One spelling only, so that no edit of a seal goes unnoticed.
template <std::size_t size>
bool decode_hex(std::string_view hex, KeyBytes<size>& bytes) {
  return hex.size() == 2 * size && hex.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
         sodium_hex2bin(bytes.data(), size, hex.data(), hex.size(), nullptr, nullptr, nullptr) == 0;
}

template <std::size_t size>
std::string encode_hex(const KeyBytes<size>& bytes) {
  return to_hex({reinterpret_cast<const char*>(bytes.data()), size});
}

// Linked into place, so that of two that start at once both use the same key.
void create_key(const std::string& path) {
  const std::string draft = cat(path, '.', random_hex(4));
  const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  const bool is_there = file && write_all(file.get(), random_hex(crypto_sign_SEEDBYTES) + '\n') &&
                        ::fsync(file.get()) == 0 &&
                        (::link(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int reason = errno;
  ::unlink(draft.c_str());
  if (!is_there)
    throw system_error(cat("make the key ", path), reason,
                       "check the directory's permissions and free space");
}

}  // namespace

SigningKey::SigningKey(const std::string& directory) {
  const std::string path = key_path(directory);
  if (!exists_in(directory)) create_key(path);
  std::optional<std::string> text = read_file(path);
  const auto status = text ? status_of(path) : std::nullopt;
  if (!text || !status)
    throw system_error(cat("read the key ", path), errno, "check its owner and permissions");
  if ((status->st_mode & 077) != 0) {
    throw Error(cat("the key ", path, " is open to other users"),
                "chmod 600 it, or remove it to get a new one if it may have been read");
  }
  KeyBytes<crypto_sign_SEEDBYTES> seed{};
  if (!decode_hex(trim(*text), seed))
    throw Error(cat("the key ", path, " is damaged"),
                "restore it from a backup, or remove it to get a new one");
  KeyBytes<crypto_sign_PUBLICKEYBYTES> public_key{};
  crypto_sign_seed_keypair(public_key.data(), secret_.data(), seed.data());
  public_key_ = encode_hex(public_key);
  sodium_memzero(seed.data(), seed.size());
  sodium_memzero(text->data(), text->size());
}

SigningKey::~SigningKey() { sodium_memzero(secret_.data(), secret_.size()); }

bool SigningKey::exists_in(const std::string& directory) {
  return link_status_of(key_path(directory)).has_value();
}

std::string SigningKey::sign(std::string_view message) const {
  KeyBytes<crypto_sign_BYTES> signature{};
  crypto_sign_detached(signature.data(), nullptr, reinterpret_cast<const unsigned char*>(message.data()),
                       message.size(), secret_.data());
  return encode_hex(signature);
}

bool is_public_key(std::string_view text) {
  KeyBytes<crypto_sign_PUBLICKEYBYTES> key{};
  return decode_hex(text, key);
}

bool is_signed_by(std::string_view public_key, std::string_view message, std::string_view signature) {
  KeyBytes<crypto_sign_PUBLICKEYBYTES> key{};
  KeyBytes<crypto_sign_BYTES> bytes{};
  return decode_hex(public_key, key) && decode_hex(signature, bytes) &&
         crypto_sign_verify_detached(bytes.data(), reinterpret_cast<const unsigned char*>(message.data()),
                                     message.size(), key.data()) == 0;
}

namespace {

std::string seal_statement(const Seal& seal) {
  return cat("sbx seal 1\n", seal.time, '\n', seal.first, '\n', seal.seq, '\n', seal.hash, '\n');
}

Json seal_fields(const Seal& seal) {
  return {{"v", 1},
          {"type", "seal"},
          {"time", seal.time},
          {"first", seal.first},
          {"seq", seal.seq},
          {"hash", seal.hash},
          {"public_key", seal.public_key},
          {"signature", seal.signature}};
}

Seal seal_from(const Json& fields) {
  Seal seal{text_field(fields, "time"),
            number_field(fields, "first").value_or(0),
            number_field(fields, "seq").value_or(0),
            text_field(fields, "hash"),
            text_field(fields, "public_key"),
            text_field(fields, "signature")};
  // Their order may change on the way, but no field may be there that the signature does not cover.
  const Json expected = seal_fields(seal);
  const auto is_kept = [&fields](const auto& field) {
    return fields.contains(field.first) && fields[field.first] == field.second;
  };
  if (fields.size() != expected.size() ||
      !std::ranges::all_of(expected.get_ref<const Json::object_t&>(), is_kept))
    seal.signature.clear();
  return seal;
}

}  // namespace

void Seal::sign(const SigningKey& key) {
  public_key = key.public_key();
  signature = key.sign(seal_statement(*this));
}

bool Seal::is_genuine() const { return is_signed_by(public_key, seal_statement(*this), signature); }

std::string Seal::json() const { return to_json_line(seal_fields(*this)); }

std::vector<Seal> parse_seals(std::string_view text) {
  if (const Json whole = parse_record(text); !whole.is_null()) return {seal_from(whole)};
  std::vector<Seal> seals;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) seals.push_back(seal_from(parse_record(line)));
  }
  if (seals.empty()) seals.emplace_back();
  return seals;
}

std::string prune_statement(std::int64_t through, std::string_view hash, std::string_view before) {
  return cat("sbx prune 1\n", through, '\n', hash, '\n', before, '\n');
}

}  // namespace sbx
