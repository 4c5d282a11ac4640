#pragma once

#include <map>

#include "core/network/gateway/tls.hpp"

namespace sbx::net {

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
