#include "core/net/proxy_settings.hpp"
#include "core/net/stand_in_addresses.hpp"
#include "core/net/summary.hpp"
#include "policy/tools/tools.hpp"
#include "tests/support/cases.hpp"

namespace sbx::net {
namespace {

Endpoint at(std::string_view address, int port = 443) { return {Address::parse(address).value(), port}; }

TEST_CASE("a wildcard covers any depth below its domain, on the web's ports") {
  const HostRules rules({"*.Example.com.", "git.test:22"});
  for (const char* name : {"a.example.com", "a.b.c.example.com"})
    CHECK(rules.ports_of(name) == Ports{80, 443});
  for (const char* name : {"example.com", "badexample.com", "example.com.evil.test", "a.git.test", ""})
    CHECK(rules.ports_of(name).empty());
  CHECK(rules.ports_of("git.test") == Ports{22});
  CHECK(normal_name("A.Example.COM.") == "a.example.com");
}

TEST_CASE("deny wins, and without a port covers all") {
  const HostRules rules({"*", "*.a.test:8080", "192.0.2.0/24"},
                        {"bad.a.test", "*.b.test:80", "192.0.2.128/25"});
  CHECK(rules.judge("bad.a.test", 8080) == Block::denied);
  CHECK(rules.ports_of("good.a.test") == Ports{80, 443, 8080});
  CHECK(rules.ports_of("x.b.test") == Ports{443});
  CHECK(rules.judge(at("192.0.2.127")) == std::nullopt);
  CHECK(rules.judge(at("192.0.2.128")) == Block::denied);
  CHECK(rules.judge_resolved("x.test", at("::ffff:192.0.2.200")) == Block::denied);
  CHECK(rules.judge(at("198.51.100.1")) == Block::not_allowed);
}

TEST_CASE("a name may not lead to an address that is not public, even under *") {
  const HostRules rules({"*"});
  for (const char* address : {"127.0.0.1",
                              "127.255.0.1",
                              "0.0.0.0",
                              "10.1.2.3",
                              "172.16.0.1",
                              "172.31.255.255",
                              "192.168.1.1",
                              "169.254.1.1",
                              "100.64.0.1",
                              "198.18.0.1",
                              "224.0.0.1",
                              "255.255.255.255",
                              "::",
                              "::1",
                              "fe80::1",
                              "fd00::1",
                              "fec0::1",
                              "ff02::1",
                              "::ffff:10.0.0.1",
                              "::10.0.0.1",
                              "64:ff9b::10.0.0.1",
                              "64:ff9b:1::1",
                              "2002:7f00:1::",
                              "2001:0:1::1"}) {
    CHECK_MESSAGE(rules.judge_resolved("a.test", at(address)) == Block::private_address,
                  std::string(address));
  }
  for (const char* address :
       {"192.0.2.1", "172.32.0.1", "172.15.0.1", "2001:db8::1", "64:ff9b::192.0.2.1", "2002:c000:201::"})
    CHECK_MESSAGE(rules.judge_resolved("a.test", at(address)) == std::nullopt, std::string(address));
}

TEST_CASE("the address at that port, or a pin of that name, lifts the rule") {
  const HostRules rules({"*", "10.0.0.0/8", "localhost:5432", "[fd00::/8]:443"}, {},
                        {{"pinned.test", "192.168.0.9"}});
  CHECK(rules.judge_resolved("a.test", at("10.1.2.3")) == std::nullopt);
  CHECK(rules.judge_resolved("a.test", at("fd00::7")) == std::nullopt);
  CHECK(rules.judge_resolved("a.test", at("::1", 5432)) == std::nullopt);
  CHECK(rules.judge_resolved("a.test", at("127.0.0.1", 443)) == Block::private_address);
  CHECK(rules.judge_resolved("pinned.test", at("192.168.0.9")) == std::nullopt);
  CHECK(rules.judge_resolved("a.test", at("192.168.0.9")) == Block::private_address);
  CHECK(rules.loopback_endpoints() == std::vector{at("127.0.0.1", 5432), at("::1", 5432)});
  CHECK(HostRules({"::/0"}).judge(at("192.0.2.1")) == Block::not_allowed);
}

TEST_CASE("each name gets one address, in the range of its ports") {
  const HostRules rules({"*.test", "a.test:22", "*.b.test:8080"}, {"*.c.b.test:80"});
  StandInAddresses stand_ins(rules);
  for (const std::string name : {"x.test", "a.test", "x.b.test", "x.c.b.test", "y.test", "other.example"}) {
    const Address address = stand_ins.address_of(name).value();
    CHECK(stand_ins.address_of(name) == address);
    CHECK(stand_ins.name_at(address) == name);
    CHECK(StandInAddresses::whole().holds(address));
    for (const auto& range : stand_ins.ranges())
      CHECK(range.network.holds(address) == (!range.is_open && range.ports == rules.ports_of(name)));
  }
  CHECK(stand_ins.name_at(at("198.18.0.0").address).empty());
  int given = 0;
  while (stand_ins.address_of(cat(given, ".test"))) ++given;
  CHECK(given == (1 << 14) - 3);
}

TEST_CASE("the named sets hold valid patterns") {
  for (const char* name : {"@npm", "@pypi", "@crates", "@go", "@github"})
    CHECK(tools::find_host_set(name) != nullptr);
  for (const tools::Tool& set : tools::known_tools())
    CHECK(std::ranges::all_of(split(set.hosts, ' '), is_host_pattern));
}

TEST_CASE("proxy variables are read as curl reads them") {
  const ProxySettings settings =
      ProxySettings::of({{"HTTPS_PROXY", "HTTP://u:p%3A@[::1]:3128/"},
                         {"http_proxy", "plain.test"},
                         {"no_proxy", ".corp.test, *.lab.test 10.0.0.0/8,one.test:22"}});
  const Proxy* proxy = settings.proxy_for("a.test", {}, 443);
  REQUIRE(proxy != nullptr);
  CHECK(cat(proxy->host, ' ', proxy->port, ' ', proxy->authorization) == "::1 3128 Basic dTpwOg==");
  CHECK(settings.proxy_for("a.test", {}, 80)->host == "plain.test");
  for (const char* name : {"corp.test", "a.corp.test", "a.lab.test", "one.test"})
    CHECK(settings.proxy_for(name, {}, 22) == nullptr);
  for (const char* name : {"notcorp.test", "one.test"}) CHECK(settings.proxy_for(name, {}, 443) != nullptr);
  for (const char* address : {"10.0.0.1", "127.0.0.1"})
    CHECK(settings.proxy_for("", at(address).address, 443) == nullptr);
  for (const char* bad : {"socks5://a.test", "http://", "http://a.test:0", "http://a b"})
    CHECK_THROWS(ProxySettings::of({{"https_proxy", bad}}));
}

TEST_CASE("the summary has one line for each host, up to a bound") {
  Summary summary;
  summary.add({.host = "fine.test", .port = 443});
  for (const int port : {22, 22, 23})
    summary.add({.host = "a.test",
                 .port = port,
                 .block = Block::not_allowed,
                 .missing_rule = pattern_for("a.test", port)});
  Strings lines;
  for (const Notice& notice : summary.notices({})) lines.push_back(notice.text);
  CHECK(lines ==
        Strings{"blocked a.test:22; to allow it, add --allow-host a.test:22 --allow-host a.test:23"});
  for (int i = 0; i < 1000; ++i) summary.add({.host = cat(i, ".test"), .block = Block::denied});
  CHECK(summary.notices({}).size() == 21);
}

}  // namespace
}  // namespace sbx::net
