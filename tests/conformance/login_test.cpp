#include "core/base/digest.hpp"
#include "tests/conformance/servers.hpp"

namespace sbx::test {
namespace {

const std::string basic_login = to_base64("me:" + real_token), token_in_url = "real%2Fvalue%2B0f3a9c71";

struct MemberServers : Servers {
  explicit MemberServers(Box& box) : Servers(box), host("api.test:" + https) {
    policy(cat("ca_file = '", authority, "'"));
    box.launch.environment.erase("API_KEY");
    box.repository("../other/source");
    box.set_up("cd ../other; git clone -q --bare source app.git");
    box.flags = {"--login", host};
  }

  const std::string host;
};

void check_holds_no_token(const Box& box) {
  const auto shows_it = [](const Result& result) {
    return mentions(result.out, "0f3a9c71") || mentions(result.out, basic_login);
  };
  box.stops(
      "env; cat /proc/*/environ 2>&1 | tr '\\0' ' '; git config -l; grep -rsh '' ~/.[gnc]* .git/config /.sbx "
      "|| true",
      shows_it);
  CHECK_FALSE(shows_it(box.sbx({"audit", "export"})));
}

PROMISE(built_in_sandboxes, "git clones and pushes with the login that the caller's helper has") {
  const MemberServers servers(box);
  box.write("../home/.git-credentials",
            cat("https://me:", token_in_url, "@api.test%3a", servers.https, '\n'));
  box.set_up("git config --global credential.helper store");
  box.repository();
  box.set_up(cat("git config credential.helper '!touch ", box.other, "/obeyed'"));
  const std::string url = servers.url("https", "/git/app.git");
  box.allows(cat("git clone -q ", url, "; cd app; git commit -q --allow-empty -m pushed; git push -q"));
  CHECK(box.outside("git -C ../other/app.git log -1 --format=%s").out == "pushed\n");
  CHECK_FALSE(box.has("../other/obeyed"));
  const Record use = events_of_type(box, "credential").back();
  CHECK(use["use"] == "POST /git/app.git/git-receive-pack");
  CHECK(use["source"] == "git's credential helper");
  CHECK_FALSE(mentions(box.inside("curl -fsSi " + servers.url("https", "/echo")).out, basic_login));
  check_holds_no_token(box);

  box.flags = {"--allow-host", servers.host, "-e", "GIT_SSL_CAINFO=" + box.path("ca.pem")};
  CHECK(box.run({"git", "-C", "app", "push"}).says_once("add --login " + servers.host));
  box.flags = {"--login", servers.host, "--allow-host", "other.test:" + servers.https};
  box.prints("curl -fsS --cacert ca.pem " + servers.url("https", "/whoami", "other.test"), "stranger");
}

PROMISE(built_in_sandboxes, "a checkout's token is hidden, stays on the host, and serves --login") {
  const MemberServers servers(box);
  box.repository();
  box.set_up(cat("git remote add origin ", servers.url("https", "/git/app.git"), "; git config http.",
                 servers.url("https", "/"), ".extraheader 'AUTHORIZATION: basic ", basic_login, "'"));
  box.allows("git push -q origin HEAD:refs/heads/topic");
  check_holds_no_token(box);
  box.allows("git config user.name Inside", unless("git-config"));
  CHECK(mentions(box.read(".git/config"), basic_login));
  CHECK((mentions(box.read(".git/config"), "Inside") || box.declares("git-config")));

  box.set_up(cat("git config --remove-section http.", servers.url("https", "/"),
                 "; git remote set-url origin ",
                 servers.url("https", "/git/app.git", cat("me:", token_in_url, "@api.test"))));
  box.allows("git fetch -q");
  check_holds_no_token(box);
}

PROMISE(self_made_sandboxes, "npm installs and publishes with the caller's login") {
  const MemberServers servers(box);
  box.write("../other/inner/package.json", R"({"name": "inner", "version": "1.0.0"})");
  box.set_up("cd ../other; tar -czf inner-1.0.0.tgz inner");
  box.write("package.json", R"({"name": "outer", "version": "1.0.0"})");
  box.launch.environment["NPM_TOKEN"] = real_token;
  box.write("../home/.npmrc", cat("registry=", servers.url("https", "/npm/"), "\n//", servers.host,
                                  "/npm/:_authToken=${NPM_TOKEN}\naudit=false\nupdate-notifier=false\n"));
  box.allows("npm install inner; npm publish");
  CHECK(box.has("node_modules/inner/package.json"));
  CHECK(mentions(servers.seen(), "published /npm/outer"));
  box.repository();
  check_holds_no_token(box);

  box.flags = {"--allow-host", servers.host, "-e", "NODE_EXTRA_CA_CERTS=" + box.path("ca.pem")};
  CHECK(box.run({"npm", "install", "--fetch-retries=0", "another"}).says_once("add --login " + servers.host));
}

PROMISE(self_made_sandboxes,
        "a login is found in .netrc and in pip's and cargo's settings, or its lack is named") {
  const MemberServers servers(box);
  CHECK(box.run({"true"}).says_once("you have stored no login to " + servers.host));
  const std::pair<const char*, std::string> files[] = {
      {".netrc",
       cat("machine other.test login x password y\n# a note\nmachine api.test\n  login me\n  password \"",
           real_token, "\"\n")},
      {".config/pip/pip.conf",
       cat("[global]\nindex-url = https://me:", token_in_url, '@', servers.host, "/simple\n")},
      {".cargo/config.toml", cat("[registries.own]\nindex = 'sparse+https://", servers.host,
                                 "/index/'\ntoken = 'Bearer ", real_token, "'\n")}};
  for (const auto& [name, text] : files) {
    const std::string path = box.write(cat("../home/", name), text);
    box.prints("curl -fsS " + servers.url("https", "/whoami"), "known");
    CHECK(events_of_type(box, "credential").at(0)["source"] == path);
    box.set_up("rm " + path);
  }
}

}  // namespace
}  // namespace sbx::test
