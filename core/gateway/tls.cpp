#include "core/gateway/tls.hpp"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/base/digest.hpp"
#include "core/base/text.hpp"
#include "core/net/address.hpp"

namespace sbx::net {
namespace {

constexpr unsigned char only_http_1_1[] = {8, 'h', 't', 't', 'p', '/', '1', '.', '1'};

int choose_protocol(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* /*context*/) {
  unsigned char* common = nullptr;
  if (::SSL_select_next_proto(&common, size, only_http_1_1, sizeof only_http_1_1, offered, offered_size) !=
      OPENSSL_NPN_NEGOTIATED)
    return SSL_TLSEXT_ERR_NOACK;
  *chosen = common;
  return SSL_TLSEXT_ERR_OK;
}

std::string last_tls_reason() {
  const char* reason = ::ERR_reason_error_string(::ERR_peek_last_error());
  return reason != nullptr ? reason : "the connection was closed";
}

// One at a time, so that a damaged one costs only itself.
void add_roots(X509_STORE* store, std::string_view roots) {
  constexpr std::string_view mark = "-----BEGIN CERTIFICATE-----";
  for (std::size_t at = roots.find(mark); at != std::string_view::npos; at = roots.find(mark, at + 1)) {
    BIO* text = ::BIO_new_mem_buf(&roots[at], static_cast<int>(roots.size() - at));
    if (const Certificate root{::PEM_read_bio_X509(text, nullptr, nullptr, nullptr)})
      ::X509_STORE_add_cert(store, root.get());
    ::BIO_free(text);
  }
}

}  // namespace

void FreeTls::operator()(SSL* session) const { ::SSL_free(session); }
void FreeTls::operator()(SSL_CTX* context) const { ::SSL_CTX_free(context); }
void FreeTls::operator()(X509* certificate) const { ::X509_free(certificate); }
void FreeTls::operator()(EVP_PKEY* key) const { ::EVP_PKEY_free(key); }

void require_tls(bool has_succeeded, std::string_view action) {
  if (!has_succeeded) throw Error(cat("cannot ", action, ": ", last_tls_reason()));
}

Error tls_failure(const SSL* session) {
  const long verdict = ::SSL_get_verify_result(session);
  if (verdict == X509_V_OK) return Error("TLS failed: " + last_tls_reason());
  return Error(cat("its certificate is not trusted (", ::X509_verify_cert_error_string(verdict), ')'),
               "network.ca_file adds an authority");
}

TlsContext new_tls_context() {
  // The system's configuration was written for another build of the library.
  ::OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  TlsContext context(::SSL_CTX_new(::TLS_method()));
  require_tls(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1, "set up TLS");
  // HTTP says where its messages end, and many peers close without a word.
  ::SSL_CTX_set_options(context.get(), SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                      SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  ::SSL_CTX_set_num_tickets(context.get(), 0);
  ::SSL_CTX_set_alpn_protos(context.get(), only_http_1_1, sizeof only_http_1_1);
  ::SSL_CTX_set_alpn_select_cb(context.get(), choose_protocol, nullptr);
  return context;
}

void TlsClient::prepare() {
  context_ = std::async(std::launch::async, [this] {
    TlsContext context = new_tls_context();
    add_roots(::SSL_CTX_get_cert_store(context.get()), roots_);
    ::SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    return context;
  });
}

TlsSession TlsClient::session_for(const std::string& host) {
  TlsSession session(::SSL_new(context_.get().get()));
  require_tls(session != nullptr, "start TLS");
  X509_VERIFY_PARAM* checks = ::SSL_get0_param(session.get());
  // As with curl, a host's own certificate can serve as a root.
  ::X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
  ::X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  require_tls(Address::parse(host) ? ::X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) == 1
                                   : ::X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) == 1 &&
                                         SSL_set_tlsext_host_name(session.get(), host.c_str()) == 1,
              "name the host for TLS");
  ::SSL_set_connect_state(session.get());
  return session;
}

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
  constexpr std::size_t longest_common_name = 64;
  Certificate made(::X509_new());
  X509* certificate = made.get();
  if (issuer == nullptr) issuer = certificate;
  // Python's strict mode insists on both.
  extensions.insert(extensions.end(),
                    {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid"}});
  const std::unique_ptr<X509_NAME, decltype(&::X509_NAME_free)> subject(::X509_NAME_new(), ::X509_NAME_free);
  std::uint64_t serial = 0;
  require_tls(certificate != nullptr && subject &&
                  ::RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
                  ::X509_set_version(certificate, X509_VERSION_3) == 1 &&
                  ::ASN1_INTEGER_set_uint64(::X509_get_serialNumber(certificate), serial | 1) == 1 &&
                  ::X509_gmtime_adj(::X509_getm_notBefore(certificate), -day) != nullptr &&
                  ::X509_gmtime_adj(::X509_getm_notAfter(certificate), 365 * day) != nullptr &&
                  ::X509_NAME_add_entry_by_txt(
                      subject.get(), "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>(name.data()),
                      static_cast<int>(std::min(name.size(), longest_common_name)), -1, 0) == 1 &&
                  ::X509_set_subject_name(certificate, subject.get()) == 1 &&
                  ::X509_set_issuer_name(certificate, ::X509_get_subject_name(issuer)) == 1 &&
                  ::X509_set_pubkey(certificate, key) == 1 &&
                  add_extensions(certificate, issuer, extensions) &&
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
