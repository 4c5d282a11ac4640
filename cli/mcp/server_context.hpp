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

  // A box serves one run at a time, and inside another sbx all share that sandbox already.
  bool has_shared_sandboxes() const { return box().empty() && !is_inside_sbx_; }
  // How the server departs from its policy; empty if it does not.
  const std::string& caveat() const { return caveat_; }
  // As it is now: its files may have changed.
  Policy policy() const;
  const Redactor& redactor() const { return *redactor_; }
  std::string redacted(std::string_view text) const { return redactor_->text(text).bytes(); }

  RunRequest request_for(Strings argv) const;
  RunRequest request_for_script(const std::string& script) const;
  // For such a request. DIRECTORY may be relative, or empty.
  PolicyPlanner planner_for(const RunRequest& request, const std::string& directory = {}) const;
  // The command line by which a shell runs such a REQUEST as the server would.
  std::string command_line_for(const RunRequest& request) const;

 private:
  void adapt_to_outer_sandbox();

  Caller caller_;
  Arguments options_;
  Place place_;
  bool is_inside_sbx_ = false;
  std::string caveat_;
  std::unique_ptr<Redactor> redactor_;
};

}  // namespace sbx::mcp
