#include "core/gateway/java_store.hpp"

#include <openssl/evp.h>

#include "core/base/digest.hpp"
#include "core/base/text.hpp"
#include "core/gateway/tls.hpp"

namespace sbx::net {
namespace {

std::string big_endian_bytes(std::uint64_t number, int size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

std::string counted_bytes(std::string_view bytes, int size_of_length) {
  return cat(big_endian_bytes(bytes.size(), size_of_length), bytes);
}

}  // namespace

// OpenSSL before 3.2 cannot mark a certificate of a PKCS #12 file as Java wants it.
std::string java_trust_store(std::string_view certificates) {
  constexpr std::uint32_t magic = 0xfeedfeed, version = 2, trusted_certificate = 2;
  std::string entries, encoded;
  std::size_t count = 0;
  for (const std::string_view line : split(certificates, '\n')) {
    if (const auto der =
            line.starts_with("-----END CERTIFICATE-----") ? from_base64(encoded) : std::nullopt) {
      entries += cat(big_endian_bytes(trusted_certificate, 4), counted_bytes(cat("root-", ++count), 2),
                     big_endian_bytes(0, 8), counted_bytes("X.509", 2), counted_bytes(*der, 4));
    }
    line.starts_with("-----") ? encoded.clear() : void(encoded += trim(line));
  }
  const std::string store =
      cat(big_endian_bytes(magic, 4), big_endian_bytes(version, 4), big_endian_bytes(count, 4), entries);
  // It ends with a digest of the password in UTF-16, these two words, and itself.
  std::string sealed;
  for (const char c : std::string_view("changeit")) sealed += big_endian_bytes(c, 2);
  sealed += "Mighty Aphrodite" + store;
  std::string digest(20, '\0');
  require_tls(::EVP_Digest(sealed.data(), sealed.size(), reinterpret_cast<unsigned char*>(digest.data()),
                           nullptr, ::EVP_sha1(), nullptr) == 1,
              "make Java's trust store");
  return store + digest;
}

}  // namespace sbx::net
