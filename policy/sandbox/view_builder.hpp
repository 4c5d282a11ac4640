#pragma once

#include <map>
#include <vector>

#include "core/base/path.hpp"
#include "core/model/sandbox_spec.hpp"
#include "core/sys/resolve.hpp"

namespace sbx {

// Collects path rules from all sources and settles which of them hold: the deeper wins; on one path deny
// beats protect beats write beats read; and a restriction is lifted only as its Firmness allows.
class ViewBuilder {
 public:
  enum class Firmness {
    liftable,  // a built-in default: any grant on the same path or below lifts it
    layered,   // from policy: only a deeper grant from the same or an earlier layer lifts it
    absolute,
  };

  // For the paths that go into one view.
  PathResolver resolve;

  void add_scratch(const std::string& path);
  void add_links(const std::vector<Link>& links);
  void grant(const ResolvedPath& target, Access access, const Origin& origin);
  // Takes the place of earlier grants of the same path.
  void grant_overlay(const ResolvedPath& target, const Origin& origin);
  // To protect never makes visible. Where a directory on the way is locked, it takes the restriction
  // whole, since the command could unlock it.
  void restrict(const ResolvedPath& target, Access access, const Origin& origin, Firmness firmness);

  // Conveniences, which give way to any other rule. Grants must have been added first.
  void offer(const ResolvedPath& target);
  void offer_stand_in(StandInFile file);
  // Counts only if TARGET is shown and cannot be written.
  void offer_overlay(const ResolvedPath& target, Overlay overlay);
  // Whether PATH or a directory above it is granted or offered.
  bool covers(std::string_view path) const;
  // Counts only while PATH is protected by default.
  void offer_git_config(GitConfig config) { git_configs_.push_back(std::move(config)); }
  void withdraw_offers_within(std::string_view directory);

  // Whether a grant makes PATH writable, restrictions aside.
  bool grants_write(std::string_view path) const;
  bool grants_any(std::string_view path) const;
  // With BY_DEFAULT, a built-in restriction counts too.
  bool is_denied(std::string_view path, bool by_default = true) const;
  // Whether the command, now or in an earlier run, could have pointed a link on the way elsewhere.
  bool passes_writable_link(const ResolvedPath& target) const;

  // A line is added to NOTICES for each grant that was asked for and does not hold.
  FileView build(Strings& notices) const;
  // Those that were asked for, in words.
  SettingList restrictions() const;
  Strings out_of_reach() const;
  // The restrictions on paths that are not there.
  const std::vector<PathRule>& absent() const { return absent_; }

 private:
  struct Grant {
    Access access;
    Origin origin;
  };
  struct Restriction {
    Access access;
    Origin origin;
    Firmness firmness;
  };
  struct Node {
    bool is_directory = true;
    bool is_scratch = false;
    bool is_offered = false;
    Overlay overlay = Overlay::none;
    Origin overlays_origin;
    std::vector<Grant> grants;
    std::vector<Restriction> restrictions;
  };
  using Nodes = std::map<std::string, Node, TreeOrder>;
  struct Guarded {
    std::string path;
    Access access;
    Origin origin;
  };

  Node& node_for(const ResolvedPath& target);
  std::optional<Access> granted_access(std::string_view path) const;
  template <typename Predicate>
  const Restriction* find_restriction(std::string_view path, Predicate matches) const;
  std::optional<Grant> surviving_grant(const std::string& path, const Node& node, Strings& notices) const;
  std::optional<Grant> settle(const std::string& path, const Node& node, const PathRule* above,
                              Strings& notices) const;
  static std::optional<PathRule> rule_of(const std::string& path, const Node& node,
                                         const std::optional<Grant>& settled, const PathRule* above);
  void pin_ways(FileView& view) const;

  Nodes nodes_;
  std::map<std::string, std::string, TreeOrder> links_;
  std::vector<StandInFile> stand_ins_;
  std::vector<GitConfig> git_configs_;
  std::vector<Guarded> guarded_links_;
  std::vector<PathRule> absent_;
};

}  // namespace sbx
