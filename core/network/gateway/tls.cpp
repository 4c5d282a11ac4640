#include "core/network/gateway/tls.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/base/text.hpp"
#include "core/network/address.hpp"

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

TlsSession TlsClient::session_for(const std::string& host) {
  if (!context_) {
    context_ = new_tls_context();
    add_roots(::SSL_CTX_get_cert_store(context_.get()), roots_);
    ::SSL_CTX_set_verify(context_.get(), SSL_VERIFY_PEER, nullptr);
  }
  TlsSession session(::SSL_new(context_.get()));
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

}  // namespace sbx::net
