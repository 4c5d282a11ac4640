#include "core/changes/git/carry_over.hpp"
#include "tests/support/cases.hpp"

namespace sbx::git {
namespace {

bool is_carried(const std::string& text) { return merge_plain_changes("", text, "").dropped.empty(); }

TEST_CASE("no setting that makes git run a program is carried over") {
  for (const char* text : {"[core]\nfsmonitor=x",
                           "[core]\nhooksPath=x",
                           "[core]\nsshCommand=x",
                           "[include]\npath=x",
                           "[alias]\na=!x",
                           "[credential]\nhelper=x",
                           "[filter \"a\"]\nclean=x",
                           "[url \"ext::x\"]\ninsteadOf=https",
                           "[remote \"o\"]\nuploadpack=x",
                           "[remote \"o\"]\nreceivepack=x",
                           "[remote \"o\"]\nvcs=x",
                           "[remote \"o\"]\nproxy=x",
                           "[extensions]\nworktreeconfig=true",
                           "[remote \"o\"]\nurl=ext::x",
                           "[remote \"o\"]\npushurl=fd::3",
                           "[remote \"o\"]\nurl=helper://x",
                           "[remote \"o\"]\nurl=-oX=y:z",
                           "[remote \"o\"]\nurl=ssh://-oX=y/z",
                           "[remote \"o\"]\nurl=u@-oX:z",
                           "[remote \"o\"]\nurl=ssh://a$(x)/z",
                           "[remote \"o\"]\nurl=https://a.test\nurl=ext::x",
                           "[remote \"o\"]\nurl=\"a\\nb\"",
                           "[remote \"o\"]\ntagopt=--upload-pack=x",
                           "[remote \"--x\"]\nurl=a",
                           "[branch \"b\"]\nremote=ext::x",
                           "[branch \"b\"]\nmergeoptions=-sx",
                           "[submodule \"s\"]\nupdate=!x"}) {
    CHECK_MESSAGE(!is_carried(text), std::string(text));
  }
  for (const char* url : {"https://u@a.test:8443/r.git", "git@a.test:o/r.git", "ssh://git@[::1]:22/r",
                          "../r.git", "/srv/my r", "file:///r"})
    CHECK_MESSAGE(is_carried(cat("[remote \"o\"]\nurl=", url)), std::string(url));
}

TEST_CASE("a merge leaves the rest of the text as it is, and a key that both sides have changed") {
  const std::string before =
      "# top\n[branch \"a\"] remote = o\n\tmerge = x ; why\n[remote \"gone\"]\n\turl = u\n[core]\n\tbare\n";
  const std::string after =
      "[branch \"a\"]\nremote = p\nmerge = x\n[core]\nbare\n[remote \"new\"]\nurl = mine\n";
  const Merge merge = merge_plain_changes(before, after, before + "[remote \"new\"]\nurl = theirs");
  CHECK(merge.text ==
        "# top\n[branch \"a\"]\n\tmerge = x ; why\n[core]\n\tbare\n[remote \"new\"]\nurl = theirs\n[branch "
        "\"a\"]\n\tremote = p\n");
  CHECK(merge.carried == Strings{"branch.a.remote", "remote.gone.url"});
  CHECK(merge.dropped == Strings{"remote.new.url"});
}

}  // namespace
}  // namespace sbx::git
