#pragma once

#include <openssl/types.h>

#include <future>
#include <map>
#include <memory>
#include <string>

#include "core/base/error.hpp"

namespace sbx::net {

struct FreeTls {
  void operator()(SSL* session) const;
  void operator()(SSL_CTX* context) const;
  void operator()(X509* certificate) const;
  void operator()(EVP_PKEY* key) const;
};
using TlsSession = std::unique_ptr<SSL, FreeTls>;
using TlsContext = std::unique_ptr<SSL_CTX, FreeTls>;
using Certificate = std::unique_ptr<X509, FreeTls>;
using PrivateKey = std::unique_ptr<EVP_PKEY, FreeTls>;

// Speaks TLS 1.2 or later, and HTTP/1.1 on top.
TlsContext new_tls_context();
// Throws unless an OpenSSL call has succeeded.
void require_tls(bool has_succeeded, std::string_view action);
Error tls_failure(const SSL* session);

// Sessions towards hosts, which must show a certificate for their name or address.
class TlsClient {
 public:
  explicit TlsClient(std::string trusted_roots) : roots_(std::move(trusted_roots)) {}
  // Reading the roots takes long, so another thread does it while the command starts.
  void prepare();
  TlsSession session_for(const std::string& host);

 private:
  std::string roots_;
  std::shared_future<TlsContext> context_;
};

// The certificate authority of one run. Its key exists only in this process.
class RunAuthority {
 public:
  RunAuthority();

  std::string certificate_pem() const;
  // Towards the command, in the name of HOST.
  TlsSession session_as(const std::string& host);

 private:
  TlsContext context_;
  PrivateKey key_, hosts_key_;
  Certificate certificate_;
  std::map<std::string, Certificate> issued_;
};

}  // namespace sbx::net
