#include "policy/settings/clean_settings.hpp"

#include <doctest/doctest.h>

namespace sbx {
namespace {

const Redactor knows_nothing({}, {});

std::string cleaned(std::string_view name, std::string_view text) {
  return SettingsCleaner(knows_nothing).clean(name, text).value_or("not understood");
}

}  // namespace

TEST_CASE("settings stay valid in their own format without their logins") {
  CHECK(
      cleaned("config.toml",
              "[registries]\nprivate = { index = 'sparse+https://me:SECRET@r.test/', token = 'SECRET' "
              "}\n[build]\nflags = [\n'-a',\n]\n") ==
      "\"build\".\"flags\" = [\"-a\"]\n\"registries\".\"private\".\"index\" = \"sparse+https://r.test/\"\n");
  CHECK(cleaned(".yarnrc.yml",
                "npmRegistries:\n  \"//r.test\":\n    npmAuthIdent: >\n      me:SECRET\nplugins:\n- "
                "a\nenableScripts: false\n") == "plugins:\n- a\nenableScripts: false\n");
  CHECK(cleaned(".condarc", "channels: [defaults, 'https://u:SE/CRET@c.test/main']\n") ==
        "channels:\n- defaults\n- 'https://c.test/main'\n");
  CHECK(cleaned(".yarnrc", "\"//r.test/:_authToken\" \"SECRET\"\nignore-scripts true\n") ==
        "ignore-scripts true\n");
  CHECK(cleaned(".npmrc",
                "\xEF\xBB\xBFignore-scripts=true ; SECRET\r\n_auth=SECRET\r\n# "
                "SECRET\r\n@a:registry=https://r.test/@a/\r\n") ==
        "ignore-scripts=true\n@a:registry=https://r.test/@a/\n");
  CHECK(cleaned(".npmrc", "key=\"-----BEGIN X-----\nSECRET\nab==\n-----END X-----\"\nfund=false\n") ==
        "fund=false\n");
  CHECK(cleaned("pip.conf",
                "[global]\nextra-index-url =\n  https://u:SECRET@a.test/simple\n  "
                "https://b.test/simple\npassword:\n  SECRET\nproxy = u:SECRET@p.test:1\n") ==
        "[global]\nextra-index-url =\n    https://a.test/simple\n    https://b.test/simple\nproxy = "
        "p.test:1\n");
  CHECK(cleaned("env", "GOPROXY=https://u:SECRET@a.test,https://b.test,direct\n") ==
        "GOPROXY=https://a.test,https://b.test,direct\n");
  CHECK(cleaned("settings.xml",
                "<settings><!-- SECRET --><servers "
                "a='b'><server><id>x</id><password><![CDATA[SECRET]]></password></server></servers>"
                "<offline>true</offline></settings>") ==
        "<settings>\n<offline>true</offline>\n</settings>\n");
  CHECK(cleaned("config.toml", "registry.global-credential-providers = ['cargo:token']") ==
        "\"registry\".\"global-credential-providers\" = [\"cargo:token\"]\n");
}

TEST_CASE("a token in a URL is replaced and named, and the URL's words stay") {
  SettingsCleaner cleaner(knows_nothing);
  CHECK(cleaner.clean(".npmrc", "registry=https://r.test/Zx81kQ02mmPa7/npm/?auth=abc&v=2\n") ==
        "registry=https://r.test/sbx-withheld/npm/?auth=sbx-withheld&v=2\n");
  CHECK(cleaner.spoiled() == Strings{"registry"});
  for (const char* url : {"https://artifacts2024.test/repository/python-releases2024/",
                          "http://localhost:4873/@scope/a", "http://[::1]:80/a",
                          "https://r.test/0b5e8a5c-1f0e-4c55-9d7e-3a1b2c3d4e5f/_packaging/MyTeamFeed/npm/"})
    CHECK(cleaned(".npmrc", cat("registry=", url, '\n')) == cat("registry=", url, '\n'));
}

TEST_CASE("settings that cannot be understood are left out") {
  const std::pair<const char*, const char*> files[] = {
      {"uv.toml", "token = 'SECRET"}, {"settings.xml", "<settings><a>SECRET</settings>"},
      {".yarnrc.yml", "a: [SECRET"},  {".npmrc", "_auth=\nSECRET0\n"},
      {".npmrc", "key=\"SECRET\n"},   {".condarc", "a: &a [*a]\n"}};
  for (const auto& [name, text] : files) CHECK(cleaned(name, text) == "not understood");
}

TEST_CASE("git's settings lose their credentials and keep the rest") {
  const std::string git = git::format_config(
      SettingsCleaner(knows_nothing)
          .clean(git::parse_config(
              "[user]\nname = N\nsigningkey = 3AA5C34371567BD2\n[credential]\nhelper = SECRET\n[http "
              "\"https://h.test\"]\nextraHeader = SECRET\nproxy = u:SECRET@p.test\n"
              "[url \"https://SECRET@h.test/\"]\ninsteadOf = ssh://git:SECRET@h.test/\n[github]\ntoken = "
              "SECRET\n[alias]\ntoken = log -1\n"
              "[remote \"origin\"]\nurl = https://ci:SECRET@h.test/5f3a9c71b2d4e6f80a1b.git\n[branch "
              "\"fix-token\"]\nmerge = refs/heads/fix-token\n")));
  CHECK_FALSE(mentions(git, "SECRET"));
  for (const char* kept : {"name = N", "3AA5C34371567BD2", "https://h.test/", "ssh://git@h.test/", "= p.test",
                           "log -1", "5f3a9c71b2d4e6f80a1b.git", "heads/fix-token"})
    CHECK_MESSAGE(mentions(git, kept), kept);
}

}  // namespace sbx
