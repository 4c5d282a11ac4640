#include "core/gateway/git_push.hpp"
#include "core/net/gateway_plan.hpp"
#include "tests/support/cases.hpp"
#include "tests/unit/policy/config/setup.hpp"

namespace sbx::test {
namespace {

bool request_passes(const NetworkPolicy& network, const std::string& method, const std::string& target,
                    const net::RefUpdate* update = nullptr) try {
  const net::RequestRules rules = net::RequestRules(network.http, network.push).for_host("a.test", 443);
  return rules.is_empty() || rules.judge({method, target}, update).refusal.empty();
} catch (const Error&) {
  return false;
}

TEST_CASE("a path is sent on without dot segments or needless escapes") {
  const std::pair<const char*, const char*> cases[] = {{"//a//b/./c/../%64?x=/../", "/a//b/d"},
                                                       {"/a/..//b//", "/b//"},
                                                       {"/../a/..", "/"},
                                                       {"/a/%2E%2e/b/", "/b/"},
                                                       {"/@me%2fpkg", "/@me%2fpkg"},
                                                       {"/a\\b", "/a%5cb"},
                                                       {"/é", "/%c3%a9"}};
  for (const auto& [target, canonical] : cases) CHECK(net::RequestPath(target).canonical == canonical);
}

TEST_CASE("a rule's path must match both ways of reading a request's") {
  const std::tuple<const char*, const char*, bool> cases[] = {{"/v1/**", "/v1", true},
                                                              {"/v1/**", "/v1/a/b/", true},
                                                              {"/v1/**", "/v10", false},
                                                              {"/v1/*", "/v1/", false},
                                                              {"/v1/*", "/v1/a/b", false},
                                                              {"/v1/*", "/v1/a%2fb", false},
                                                              {"/**", "/@me%2fpkg", true},
                                                              {"/@me%2f*", "/@me%2Fpkg", true},
                                                              {"/@me%2f*", "/@me%2fa%2fb", false},
                                                              {"/**/*.tgz", "/a/b.tgz", true},
                                                              {"/**/*.tgz", "/a;.tgz", false},
                                                              {"/**/*.tgz", "/a%3f/b.tgz", false},
                                                              {"/**", "/a/..%5cb", false},
                                                              {"/**", "/a%00", false},
                                                              {"/*/*/*", "/a//b", false},
                                                              {"/**", "/a?b=%3F_method%3Dput", true},
                                                              {"/**", "/a...b/100%25", true}};
  for (const auto& [rule, target, is_matched] : cases) {
    const std::string both = cat(rule, ' ', target);
    CHECK_MESSAGE(request_passes({.http = {{cat("GET a.test", rule)}}}, "GET", target) == is_matched, both);
  }
}

TEST_CASE("a rule with a scheme binds its host's other ports, and no cure holds the command's wildcard") {
  const net::RequestRules rules({{"GET https://a.test/x"}}, {{"https://a.test/app.git:main"}});
  CHECK(rules.for_host("a.test", 443).judge({"GET", "/x"}).refusal.empty());
  CHECK(rules.for_host("a.test", 80).judge({"GET", "/x"}).rule == "GET a.test/x");
  CHECK_FALSE(rules.for_host("a.test", 80).judge({"POST", "/app.git/git-receive-pack"}).refusal.empty());
  for (const char* target : {"/**", "/%2a"})
    CHECK(rules.for_host("a.test", 443).judge({"GET", target}).cure().empty());
}

TEST_CASE("a malformed rule is an error that names its line") {
  const PolicySetup setup;
  for (const char* line :
       {"http = ['a.test/x']", "http = ['get a.test']", "http = ['GET /x']", "http = ['GET a.test/x?y']",
        "http = ['GET a.test/x**']", "http = ['GET a.test/{x,y}']", "http = ['GET a.test/%z']",
        "http = ['GET HEAD a.test']", "http = ['@npm']", "http = ['GET a.test/%2A']",
        "push = ['a.test/x:a,b']", "deny = ['@npm:read']", "allow = ['@npm:write']", "push = ['a.test/x']",
        "push = ['a.test:main']", "push = ['a.test:8443/x']", "push = ['a.test/x:refs/tags/*']",
        "publish = ['1:2:3']"}) {
    setup.user_file(cat("[network]\n\n", line));
    CHECK_MENTIONS(line + setup.failure(), "policy.toml:3: ");
  }
}

TEST_CASE("rules allow their hosts, need a trusted layer, and are not lost on an open network in silence") {
  PolicySetup setup;
  setup.workspace_file("network.http = ['GET https://a.test']");
  CHECK(setup.load().network.allow.empty());
  CHECK(setup.load().network.http.empty());
  setup.trusted_file("network.http = ['GET https://a.test']");
  CHECK(texts(setup.load().network.allow) == Strings{"a.test:443"});
  setup.flag("network.mode", "open");
  CHECK_MENTIONS(setup.load().notices.at(0), "do not bind on an open network");
  CHECK_MENTIONS(setup.failure_with("network.push", "a.test/x:y"), "cannot be kept on an open network");
  setup.flag("network.publish", "81:80");
  CHECK_MENTIONS(setup.load().notices.at(1), "81:80 (--flag) has no effect");
  setup.request = {.profile = "untrusted"};
  setup.user_file("network.http = ['* a.test']");
  CHECK(setup.load().network.http.empty());
}

TEST_CASE("a ceiling's rules and hosts bind every new way to the network") {
  PolicySetup setup;
  setup.system_file(
      "[network]\nhttp = ['GET a.test/v1/**']\npush = ['a.test/app:agent/*']\nallow = ['*.b.test']");
  setup.user_file("[network]\nhttp = ['* a.test']\npush = ['a.test/app:*']");
  const NetworkPolicy network = setup.load().network;
  CHECK(request_passes(network, "GET", "/v1/x"));
  CHECK_FALSE(request_passes(network, "PUT", "/v1/x"));
  const net::RefUpdate own{"refs/heads/agent/x"}, main{"refs/heads/main"};
  CHECK(request_passes(network, "POST", "/app.git/git-receive-pack", &own));
  CHECK_FALSE(request_passes(network, "POST", "/app.git/git-receive-pack", &main));
  CHECK_MENTIONS(setup.failure_with("network.http", "GET c.test"), "beyond the system's ceiling");
  CHECK_MENTIONS(setup.failure_with("network.mode", "open"), "beyond the system's ceiling");

  setup.flag("network.mode", "record");
  const net::UnlistedRule unlisted = net::plan_gateway(setup.load(), {}, {})->unlisted;
  CHECK(unlisted.admits("x.b.test", 443));
  CHECK_FALSE(unlisted.admits("x.b.test", 22));
  CHECK_FALSE(unlisted.admits("c.test", 0));
  setup.system_file("network.mode = 'off'");
  CHECK_MENTIONS(setup.failure(), "beyond the system's ceiling");
}

TEST_CASE("a push's commands are read as git reads them, or not at all") {
  const std::string old_name(40, '1'), none(40, '0');
  const auto packet = [](const std::string& line) {
    return cat("00", to_hex(cat(static_cast<char>(line.size() + 4))), line);
  };
  const std::string body = packet("shallow " + old_name) +
                           packet(cat(none, ' ', old_name, " refs/heads/a", '\0', " report-status")) +
                           packet(cat(old_name, ' ', none, " refs/heads/b\n"));
  CHECK_FALSE(net::PushCommands::read(body + "000"));
  const net::PushCommands commands = net::PushCommands::read(body + "0000PACK").value();
  CHECK(commands.updates.size() == 2);
  CHECK((!commands.updates[0].deletes && commands.updates[1].deletes));
  CHECK(commands.report({"x", "y"}) == "000eunpack ok\n0016ng refs/heads/a x\n0016ng refs/heads/b y\n0000");
  for (const std::string& bad : {std::string("0001"), std::string("-001"), packet("push-cert"),
                                 packet(cat(none, ' ', old_name, " refs/heads/a/../b")),
                                 packet(cat(none, ' ', old_name, " refs/heads/a refs/heads/b"))})
    CHECK_THROWS_AS(net::PushCommands::read(bad + "0000"), Error);
}

}  // namespace

}  // namespace sbx::test
