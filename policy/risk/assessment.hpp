#pragma once

#include <optional>
#include <vector>

#include "policy/risk/call.hpp"
#include "policy/risk/decision.hpp"

namespace sbx::judging {

// Gathers the parts of one command line into a verdict. Each part is decided by itself, and the
// severest decision stands, so that an allowed command carries nothing else through with it.
class Assessment {
 public:
  Assessment(const Policy& policy, const Caller& caller, const Place& place);

  // Judges the command, and all that it starts.
  void add_command(const SimpleCommand& command);
  // All shell text comes through here: that of `bash -c`, eval, ssh, `su -c`, watch and the like.
  void add_script(const Word& text, const Context& context);

  // Without `programs`, which depends on how the command was written.
  Verdict verdict() &&;

 private:
  // What a wrapper's allow pattern does for the commands inside it.
  struct Cover {
    const Pattern* pattern = nullptr;
    std::size_t words = 0;  // how many of the command's words the pattern spells out
    Risk up_to = Risk::high;
  };

  std::vector<Finding> findings_of(const Call& call) const;
  void apply_risk_rules(const Call& call, const std::string& text, std::vector<Finding>& findings) const;
  Cover cover_of(const Call& call, Risk level) const;
  void add_inner_commands(Call& call, const Cover& cover);
  // For a part that is no simple command, which only "*" or a wrapper's pattern can match.
  void add_opaque(const Hazard& hazard, std::string text);
  void keep(Decided decided, std::vector<Finding> findings);

  const Policy& policy_;
  Surroundings around_;
  Cover cover_;
  int depth_ = 0;
  std::size_t wrapped_words_ = 0;
  std::optional<Decided> severest_;
  Verdict verdict_;
};

}  // namespace sbx::judging
