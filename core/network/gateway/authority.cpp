#include "core/network/gateway/authority.hpp"

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/base/digest.hpp"
#include "core/base/text.hpp"
#include "core/network/address.hpp"

namespace sbx::net {
namespace {

using Extensions = std::vector<std::pair<int, std::string>>;

PrivateKey new_key() {
  PrivateKey key(EVP_EC_gen("P-256"));
  require_tls(key != nullptr, "make a key");
  return key;
}

bool add_extensions(X509* certificate, X509* issuer, const Extensions& extensions) {
  X509V3_CTX context{};
  ::X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  return std::ranges::all_of(extensions, [&](const auto& one) {
    X509_EXTENSION* extension = ::X509V3_EXT_conf_nid(nullptr, &context, one.first, one.second.c_str());
    const bool is_added = extension != nullptr && ::X509_add_ext(certificate, extension, -1) == 1;
    ::X509_EXTENSION_free(extension);
    return is_added;
  });
}

// Without an ISSUER it is its own.
Certificate issue(const std::string& name, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuers_key,
                  Extensions extensions) {
  constexpr long day = 24L * 60 * 60;
  constexpr std::size_t longest_name = 64;
  Certificate made(::X509_new());
  X509* certificate = made.get();
  if (issuer == nullptr) issuer = certificate;
  // Python's strict mode insists on both.
  extensions.insert(extensions.end(),
                    {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid"}});
  const std::unique_ptr<X509_NAME, decltype(&::X509_NAME_free)> subject(::X509_NAME_new(), ::X509_NAME_free);
  std::uint64_t serial = 0;
  require_tls(
      certificate != nullptr && subject &&
          ::RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
          ::X509_set_version(certificate, X509_VERSION_3) == 1 &&
          ::ASN1_INTEGER_set_uint64(::X509_get_serialNumber(certificate), serial | 1) == 1 &&
          ::X509_gmtime_adj(::X509_getm_notBefore(certificate), -day) != nullptr &&
          ::X509_gmtime_adj(::X509_getm_notAfter(certificate), 365 * day) != nullptr &&
          ::X509_NAME_add_entry_by_txt(subject.get(), "CN", MBSTRING_ASC,
                                       reinterpret_cast<const unsigned char*>(name.data()),
                                       static_cast<int>(std::min(name.size(), longest_name)), -1, 0) == 1 &&
          ::X509_set_subject_name(certificate, subject.get()) == 1 &&
          ::X509_set_issuer_name(certificate, ::X509_get_subject_name(issuer)) == 1 &&
          ::X509_set_pubkey(certificate, key) == 1 && add_extensions(certificate, issuer, extensions) &&
          ::X509_sign(certificate, issuers_key, ::EVP_sha256()) > 0,
      "make a certificate");
  return made;
}

}  // namespace

RunAuthority::RunAuthority()
    : context_(new_tls_context()),
      key_(new_key()),
      hosts_key_(new_key()),
      certificate_(issue("sbx run authority " + random_hex(8), key_.get(), nullptr, key_.get(),
                         {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                          {NID_key_usage, "critical,keyCertSign,cRLSign"}})) {}

std::string RunAuthority::certificate_pem() const {
  const std::unique_ptr<BIO, decltype(&::BIO_free)> text(::BIO_new(::BIO_s_mem()), ::BIO_free);
  require_tls(text && ::PEM_write_bio_X509(text.get(), certificate_.get()) == 1, "write a certificate");
  char* start = nullptr;
  const long size = BIO_get_mem_data(text.get(), &start);
  return {start, static_cast<std::size_t>(size)};
}

TlsSession RunAuthority::session_as(const std::string& host) {
  constexpr std::size_t most_kept = 256;
  if (issued_.size() > most_kept) issued_.clear();
  Certificate& certificate = issued_[host];
  if (!certificate) {
    certificate = issue(host, hosts_key_.get(), certificate_.get(), key_.get(),
                        {{NID_basic_constraints, "critical,CA:FALSE"},
                         {NID_key_usage, "critical,digitalSignature"},
                         {NID_ext_key_usage, "serverAuth"},
                         {NID_subject_alt_name, (Address::parse(host) ? "IP:" : "DNS:") + host}});
  }
  TlsSession session(::SSL_new(context_.get()));
  require_tls(session && ::SSL_use_certificate(session.get(), certificate.get()) == 1 &&
                  ::SSL_use_PrivateKey(session.get(), hosts_key_.get()) == 1,
              "start TLS");
  ::SSL_set_accept_state(session.get());
  return session;
}

}  // namespace sbx::net
