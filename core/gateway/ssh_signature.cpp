#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <algorithm>

#include "core/gateway/agent_filter.hpp"
#include "core/gateway/tls.hpp"
#include "core/net/wire_reader.hpp"

namespace sbx::net {
namespace {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

struct SignatureType {
  std::string_view name, key_type;
  const char *algorithm, *digest, *curve;
};

constexpr SignatureType signature_types[] = {
    {"ssh-ed25519", "ssh-ed25519", "ED25519"},
    {"rsa-sha2-256", "ssh-rsa", "RSA", "SHA256"},
    {"rsa-sha2-512", "ssh-rsa", "RSA", "SHA512"},
    {"ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256", "EC", "SHA256", "P-256"},
    {"ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384", "EC", "SHA384", "P-384"},
    {"ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521", "EC", "SHA512", "P-521"}};

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

Owned<BIGNUM> read_big_number(WireReader& reader) {
  const std::string_view bytes = reader.counted(4);
  return {::BN_bin2bn(unsigned_bytes(bytes), static_cast<int>(bytes.size()), nullptr), ::BN_free};
}

// FIELDS are those after the key's type.
PrivateKey public_key_from(WireReader fields, const SignatureType& type) {
  const Owned<OSSL_PARAM_BLD> builder(::OSSL_PARAM_BLD_new(), ::OSSL_PARAM_BLD_free);
  std::vector<Owned<BIGNUM>> numbers;
  if (!builder) return nullptr;
  if (type.key_type == "ssh-rsa") {
    for (const char* name : {OSSL_PKEY_PARAM_RSA_E, OSSL_PKEY_PARAM_RSA_N})
      ::OSSL_PARAM_BLD_push_BN(builder.get(), name, numbers.emplace_back(read_big_number(fields)).get());
  } else {
    if (type.curve != nullptr && !fields.counted(4).empty())
      ::OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, type.curve, 0);
    const std::string_view point = fields.counted(4);
    ::OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
  }
  const Owned<OSSL_PARAM> parameters(::OSSL_PARAM_BLD_to_param(builder.get()), ::OSSL_PARAM_free);
  const Owned<EVP_PKEY_CTX> context(::EVP_PKEY_CTX_new_from_name(nullptr, type.algorithm, nullptr),
                                    ::EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  if (parameters && context && ::EVP_PKEY_fromdata_init(context.get()) == 1)
    ::EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  return PrivateKey(key);
}

// ssh writes the two numbers one after the other, and OpenSSL wants them in DER.
std::string ecdsa_signature_from(std::string_view blob) {
  WireReader reader(blob);
  Owned<BIGNUM> r = read_big_number(reader), s = read_big_number(reader);
  const Owned<ECDSA_SIG> signature(::ECDSA_SIG_new(), ::ECDSA_SIG_free);
  if (!signature || !r || !s) return {};
  ::ECDSA_SIG_set0(signature.get(), r.release(), s.release());
  std::string der(std::max(::i2d_ECDSA_SIG(signature.get(), nullptr), 0), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  if (!der.empty()) ::i2d_ECDSA_SIG(signature.get(), &end);
  return der;
}

}  // namespace

bool is_ssh_signature(std::string_view key, std::string_view signature, std::string_view data) {
  WireReader key_fields(key), signature_fields(signature);
  const SignatureType* type =
      std::ranges::find(signature_types, signature_fields.counted(4), &SignatureType::name);
  const std::string_view blob = signature_fields.counted(4);
  if (type == std::end(signature_types) || key_fields.counted(4) != type->key_type || blob.empty() ||
      data.empty())
    return false;
  const PrivateKey public_key = public_key_from(key_fields, *type);
  const std::string bytes = type->curve != nullptr ? ecdsa_signature_from(blob) : std::string(blob);
  const Owned<EVP_MD_CTX> context(::EVP_MD_CTX_new(), ::EVP_MD_CTX_free);
  return public_key && context &&
         ::EVP_DigestVerifyInit_ex(context.get(), nullptr, type->digest, nullptr, nullptr, public_key.get(),
                                   nullptr) == 1 &&
         ::EVP_DigestVerify(context.get(), unsigned_bytes(bytes), bytes.size(), unsigned_bytes(data),
                            data.size()) == 1;
}

}  // namespace sbx::net
