#pragma once

#include <optional>
#include <vector>

#include "policy/risk/call.hpp"
#include "policy/risk/decision.hpp"
#include "policy/risk/pattern.hpp"
#include "policy/risk/script/walker.hpp"

namespace sbx::judging {

// Gathers the parts of one command line into a verdict. Each part is decided by itself, and the
// severest decision stands, so that an allowed command carries nothing else through with it.
class Assessment {
 public:
  Assessment(const Policy& policy, const Caller& caller, const Place& place, std::size_t judged_bytes);

  const Site& site() const { return site_; }
  void move_to(const Site& site) { site_ = site; }

  // Shell text in a command then counts as an unknown program.
  void leave_scripts_unread() { reads_scripts_ = false; }

  // Judges the variables that flags give the run, and returns the context that its command starts in.
  Context start_run();
  // Judges the command, and all that it starts.
  void add_command(const SimpleCommand& command);
  // The whole of what is judged. Returns its programs.
  Strings add_script(std::string_view script, const Context& context);
  // For a part that is no simple command, which only "*" or a wrapper's pattern can match.
  void add_opaque(const Hazard& hazard, std::string text);
  // A script counts as parsed if it is itself, whatever text it hands to other shells.
  void add_unparsed(const shell::ParseError& error, bool is_outermost);
  // A redirection of the commands added since start_redirected(). The pattern that allowed the last of them
  // covers a file in the workspace, and no other.
  void add_redirect(Role role, const Word& file, const Context& context);
  void start_redirected() { last_allowed_by_ = nullptr; }

  // Without `programs`, which depends on how the command was written.
  Verdict verdict() &&;

 private:
  // What a wrapper's allow pattern does for the commands inside it.
  struct Cover {
    const Pattern* pattern = nullptr;
    std::size_t words = 0;  // how many of the command's words the pattern spells out
    Risk up_to = Risk::high;
  };

  std::vector<Finding> findings_of(const Call& call, const Matcher& matches) const;
  Cover cover_of(const Call& call, Risk level) const;
  void add_inner_commands(Call& call, const Cover& cover);
  void add_finding(Finding finding, const Pattern* allowed_by);
  void refuse(Finding finding);
  void keep(Decided decided, std::vector<Finding> findings);

  const Policy& policy_;
  Budget budget_;
  Flow flow_;
  Surroundings around_;
  Walker walker_;
  Site site_;
  const Pattern* last_allowed_by_ = nullptr;
  Cover cover_;
  bool is_script_ = false;
  bool reads_scripts_ = true;
  int depth_ = 0;
  std::size_t wrapped_words_ = 0;
  std::optional<Decided> severest_;
  Verdict verdict_;
};

}  // namespace sbx::judging
