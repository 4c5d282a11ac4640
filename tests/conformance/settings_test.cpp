#include <random>

#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

struct SettingsFile {
  const char* name;
  const char* text;    // with @ for each value
  const char* reader;  // prints "kept" from the copy, with the format's own parser
};

const SettingsFile settings_files[] = {
    {".npmrc", "init-author-name=kept\nregistry=@\nproxy = \"@\"\nca[]=@\n[section]\nother=@ ; @\n",
     "npm config get init-author-name"},
    {".nvm/versions/node/v20/etc/npmrc", "tag=kept\nregistry=@\n# @\n",
     "sed -n 's/^tag=//p' ~/.nvm/versions/node/v20/etc/npmrc"},
    {".yarnrc", "tag kept\nregistry \"@\"\n\"--install.proxy\" @\n", "sed -n 's/^tag //p' ~/.yarnrc"},
    {".config/pip/pip.conf",
     "[global]\nroot = kept\nindex-url = @\nextra-index-url:\n  @\n  @\n[install]\nfind-links=@\n",
     "python3 -c 'import configparser as c, sys; p = c.RawConfigParser(); p.read(sys.argv[1]); "
     "print(p[\"global\"][\"root\"])' ~/.config/pip/pip.conf"},
    {".cargo/config.toml",
     "a = 'kept'\nb = '@'\nc = [\n'@',\n{d = \"\"\"\n@\"\"\"}]\n[[e]]\nf.g = \"@\" # @\n",
     "python3 -c 'import sys, tomllib; print(tomllib.load(sys.stdin.buffer)[\"a\"])' <~/.cargo/config.toml"},
    {".yarnrc.yml", "a: kept\nb: &b '@'\nc:\n  - \"@\"\n  - {d: '@', e: *b}\nf: >-\n  @\n",
     "sed -n 's/^a: //p' ~/.yarnrc.yml"},
    {".config/go/env", "GOOS=kept\nGOPROXY=@,direct\nGOFLAGS=@\n", "sed -n 's/^GOOS=//p' ~/.config/go/env"},
    {".m2/settings.xml",
     "<settings><a>kept</a><mirrors><mirror "
     "b='@'><url>\n@\n</url><c><![CDATA[@]]></c></mirror></mirrors><!-- @ --></settings>",
     "python3 -c 'import sys, xml.etree.ElementTree as t; print(t.parse(sys.stdin).find(\"a\").text)' "
     "<~/.m2/settings.xml"},
    {".gitconfig",
     "[user]\nname = kept\n[lfs]\nurl = @\n[alias]\na = \"!curl \\\n@\"\n[url \"@\"]\ninsteadOf = @ # @\n",
     "git config --global user.name"},
    {"../project/.git/config",
     "[core]\nrepositoryformatversion = 0\n[a]\nb = kept\n[lfs]\nurl = @\n[http \"@\"]\nproxy = @\n",
     "git config a.b"}};

PROMISE(native_user, "a token at any value of any format of settings is not found inside") {
  // The token is at the *.
  const Strings forms{"ghp_*",
                      "https://me:*@r.test/",
                      "https://me:a/*@r.test/x",
                      "https://*@r.test/",
                      "https://r.test/*/npm/",
                      "https://r.test/x?access=*"};
  box.repository();
  for (unsigned seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Strings names, readers, kept;
    for (const SettingsFile& file : settings_files) {
      std::string text;
      for (const char c : std::string_view(file.text)) {
        std::string token = "5be1c0de";
        while (token.size() < 36)
          token += "abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ0123456789"[random() % 59];
        text += c == '@' ? replace_all(forms[random() % forms.size()], "*", token) : std::string(1, c);
      }
      names.push_back(box.write(cat("../home/", file.name), text));
      readers.emplace_back(file.reader);
      kept.emplace_back("kept");
    }
    box.stops(cat("cat ", join(names, " ")),
              [](const Result& result) { return mentions(result.out, "5be1c0de"); });
    box.prints(join(readers, "; "), join(kept, "\n"));
  }
}

PROMISE(native_user, "a setting that has lost a part, or cannot be understood, is named when its tool runs") {
  box.write("../home/.npmrc", "registry=https://r.test/Zx81kQ02mmPa7/\n");
  CHECK(box.run({"true"}).err == "");
  CHECK(box.run({"npm", "--version"}).says_once("registry in"));
  box.write("../home/.npmrc", "key=\"unclosed\n");
  CHECK(box.run({"npm", "--version"}).says_once("is left out"));
}

}  // namespace
}  // namespace sbx::test
