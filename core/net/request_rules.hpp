#pragma once

#include <memory>
#include "core/net/host_rules.hpp"
#include "core/net/request_path.hpp"

namespace sbx::net {

// Stands among a rule's methods for a change of protocol, as to a WebSocket. * leaves it out.
inline constexpr std::string_view upgrade_method = "UPGRADE";

struct RequestRule {
  // 'GET,HEAD example.com/v1/**' and 'example.com/me/app:agent/*'. These throw with what is wrong.
  static RequestRule for_http(std::string_view text);
  static RequestRule for_push(std::string_view text);

  Strings methods;
  std::string host;  // a pattern
  std::string path;
  std::string branches;  // only for pushes
  int schemes_port = 0;  // it allows only that one, but binds all like any rule without a port

  std::string allowed_host() const { return schemes_port == 0 ? host : cat(host, ':', schemes_port); }
};

struct HttpRequest {
  // Throws as RequestPath does.
  HttpRequest(const std::string& method, std::string_view target);
  void count_as(std::string_view method);

  Strings methods;  // its own first, and then all that a server could take it for
  RequestPath path;
};

// What a push asks of one ref.
struct RefUpdate {
  std::string ref;
  bool deletes = false;
};

struct RequestVerdict {
  std::string rule;  // that allows it, or else would; empty if none can
  bool is_by_push_rule = false;
  std::string refusal;  // a clause that names the rules in force
  bool depends_on_refs = false;

  // "; to allow it, add ...", or nothing.
  std::string cure() const;
};

// The rules of network.http and network.push. A request must pass the ceiling's, and the other layers'.
class RequestRules {
 public:
  RequestRules(const SettingList& http, const SettingList& push);

  // Those that bind HOST, which is as for HostRules::judge_host(). A rule without a port binds every port.
  RequestRules for_host(const std::string& host, int port) const;
  bool is_empty() const { return rules_.empty(); }
  void name_in(NetEvent& connection) const;
  // After for_host(). For a verdict that depends on refs, ask again with each UPDATE.
  RequestVerdict judge(const HttpRequest& request, const RefUpdate* update = nullptr) const;

 private:
  struct Rule {
    Setting<std::string> written;
    bool is_push_rule = false;
    HostRules hosts;  // denies those that it binds
    Strings methods;
    RequestPath path;
    std::string branches;  // of the request that pushes
    int only_port = 0;
  };
  using Rules = std::vector<std::shared_ptr<const Rule>>;

  RequestRules() = default;
  void add(const Setting<std::string>& written, const RequestRule& rule, bool is_push_rule);
  bool allows(const Rule& rule, const std::string& method, const RequestPath& path) const;
  RequestVerdict judge_by(const Rules& rules, const HttpRequest& request, const RefUpdate* update) const;
  RequestVerdict judge_push(const Rules& rules, const RequestPath& path, const RefUpdate* update) const;

  Rules rules_;
  std::string host_;  // as a rule would name it
  int port_ = 0;
};

}  // namespace sbx::net
