#pragma once

#include "cli/context.hpp"

namespace sbx::mcp {

// The workspace and the options that the server was started with. No tool changes them.
class ServerContext {
 public:
  // Throws if there is no workspace, or the policy is not valid.
  ServerContext(Caller caller, Arguments options);

  const Caller& caller() const { return caller_; }
  const Place& place() const { return place_; }
  const Arguments& options() const { return options_; }
  // Empty unless it serves one.
  std::string box() const { return options_.value("box").value_or(""); }

  // As it is now: its files may have changed.
  Policy policy() const;
  const Redactor& redactor() const { return *redactor_; }
  std::string redacted(std::string_view text) const { return redactor_->text(text).bytes(); }

  RunRequest request_for(Strings argv) const;
  RunRequest request_for_script(const std::string& script) const;
  // For such a request. DIRECTORY may be relative, or empty.
  PolicyPlanner planner_for(const RunRequest& request, const std::string& directory = {}) const;
  // The command line by which a shell runs SCRIPT as the server would.
  std::string command_line_for(const std::string& script) const;

 private:
  Caller caller_;
  Arguments options_;
  Place place_;
  std::unique_ptr<Redactor> redactor_;
};

}  // namespace sbx::mcp
