#pragma once

#include <memory>

#include "cli/mcp/process.hpp"
#include "cli/mcp/server_context.hpp"

namespace sbx::mcp {

// The session that holds a client's runs. It is not the protocol's, which a stateless client lacks.
class ClientSession {
 public:
  // INFO is the client's clientInfo. Only the first call counts.
  void introduce(const Json& info);
  // For the log.
  void label(RunRequest& request) const;
  // Lets REQUEST run in the session's sandbox, where the server's options allow one.
  void share(RunRequest& request, const ServerContext& context);

  // From the first shared run on: a process that ends the session when it is killed, or when the server is
  // gone, however that has ended.
  std::shared_ptr<Process> closer;
  const std::string& client_name() const { return client_name_; }

 private:
  std::string client_name_, name_;
};

}  // namespace sbx::mcp
