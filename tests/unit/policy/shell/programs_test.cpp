#include <doctest/doctest.h>

#include "tests/unit/policy/shell/sketch.hpp"

namespace sbx::shell {

TEST_CASE("programs are named as written, in the order written") {
  const std::vector<Example> examples{
      {"# nothing", ""},
      {"a; b & c && d || e | f |& g", "a b c d e f g"},
      {R"(\a; 'b'c; "/d e"; ~/f; $'\x67')", "a bc /d e ~/f g"},
      {R"sh($a b; "$(c)" d; e$f)sh", "c"},
      {"A=$(a) b $(c) >$(d)", "a b c d"},
      {">$(a) 2>&1 {fd}<x b", "a b"},
      {"export A=$(a); let i++; [ b ]; [[ c ]]; ((d))", "export a let ["},
      {R"(! time -p a | time b; \time c; time)", "a b time"},
      {"sudo env bash -c 'a; b'", "sudo"},
      {R"(a if then }; "if"; A=1 fi)", "a if fi"},
      {"i\\\nf a; then b &\\\n& c; fi", "a b c"},
      {"a # b \\\nc", "a c"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(outcome_of(example.source) == example.expected);
  }
}

TEST_CASE("every compound command is entered") {
  const std::vector<Example> examples{
      {"if a; then b; elif c; then d; else e; fi", "a b c d e"},
      {"while a; do b; done; until c\ndo d\ndone", "a b c d"},
      {"for i in $(a) do; do b; done; for i do c; done; for i\nin; { d; }", "a b c d"},
      {"for ((i=$(a); i<2; i++)) do b; done; select i in x; do c; done", "a b c"},
      {"case $(a) in (x|$(b)) c;; y) ;& z) d;;& (esac) e\nesac; case x in esac", "a b c d e"},
      {"{ (a) }; if (b) then { c; } fi", "a b c"},
      {"((a); b); (((c)); d)", "a b d"},
      {"f() { a; }; function g { b; }; function h() (c); function i (d); j+()\n{ e; } >x", "a b c d e"},
      {"coproc a x; coproc N { b; }; coproc (c)", "a b c"},
      {"[[ ! ( -f $(a) || x < y ) &&\n x =~ ^(b c|$(b))|d$ && x == @(y|$(c)) ]]", "a b c"},
      {"A=(x $(a) # y\n [k l]=$(b)) B[$(c) + 1]+=x; local -a C=($(d))", "a b c local d"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(outcome_of(example.source) == example.expected);
  }
}

TEST_CASE("a command is found wherever bash would run it") {
  const std::vector<Example> examples{
      {": ${x:-$(a)} ${x[$(b)]} ${x/$(c)/`d`} ${x:$(e)} ${x:-<(f)}", ": a b c d e f"},
      {R"(: "${x:-'$(a)'}" "${x:-$'\x24(b)'}" "${x:?<(c)}")", ": a b c"},
      {": $(( '$(a)' + `b` )) $[ $(c) ] ${x['$(d)']}", ": a b c d"},
      {"x['$(a)']=1 y=([<(b)]=1)", "a b"},
      {R"(: `a \`b \\\`c\\\`\``)", ": a b c"},
      {R"(: `a \"; b; \"`)", R"(: a b ")"},
      {": $(case x in y) a;; esac) $(b # )\n)", ": a b"},
      {R"(: ${ a; } "${| b; }")", ": a b"},
      {">&-a; !(b); {x[0]}>y c", "a b c"},
      {": ${x:-{}; a; : }", ": a :"},
      {"a <<A <<'B' | b\n$(c)\nA\n$(x)\nB\nd", "a b c d"},
      {"a <<E\nE\\\n\nb", "a b"},
      {"a <<E $(\nb\n)\nx\nE", "a b"},
      {"a \"$(b <<E\n) it's\nE\n)\" $(c <<E\nx\nE); d", "a b c d"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(outcome_of(example.source) == example.expected);
  }
}

TEST_CASE("text that bash would not run is no command") {
  const std::vector<Example> examples{
      {R"sh(: '$(a)' "\$(a)" \`a\` # $(a))sh", ":"},
      {R"sh(: ${x:-'$(a)'} "${x#'$(a)'}" "<(a)" "$$(a)")sh", ":"},
      {R"(: "`a \"; b; \"`")", ": a"},
      {"a <<E\nb\\\nE\nc\nE", "a"},
  };
  for (const Example& example : examples) {
    CAPTURE(example.source);
    CHECK(outcome_of(example.source) == example.expected);
  }
}

TEST_CASE("a release script parses") {
  CHECK(outcome_of(R"sh(#!/usr/bin/env bash
set -euo pipefail
trap 'rm -f "$notes"' EXIT
declare -A targets=(
  [linux]=x86_64-unknown-linux-gnu  # the default
  [mac]="$(uname -m)-apple-darwin"
)
retry() {
  local -i attempt
  for ((attempt = 1; attempt <= ${RETRIES:-3}; attempt++)); do
    "$@" && return
    sleep $((2 ** attempt))
  done
}
if [[ ${GITHUB_REF#refs/tags/} =~ ^v([0-9]+)\.([0-9]+)(-rc[0-9]*)?$ ]]; then
  notes=$(mktemp)
  cat >"$notes" <<-EOF
	Changes since $(git describe --abbrev=0 HEAD^):
	EOF
fi
while IFS= read -r -d '' file; do
  case ${file##*.} in
    gz | zip) sha256sum "$file" \
      | tee -a sums ;;
    *) echo "skipping '$file'" >&2 ;;
  esac
done < <(find dist -type f -print0)
)sh") == "set trap declare uname local return sleep mktemp cat git read sha256sum tee echo find");
}

TEST_CASE("a test step with programs in other languages parses") {
  CHECK(outcome_of(R"sh({
  echo 'summary<<END'
  python3 - "$REPORT" <<'PY' ||
import sys
print(f"it's $({sys.argv[1]}`")
PY
    echo failed
  echo END
} >>"$GITHUB_OUTPUT"
count=`awk '/FAIL/ { n++ } END { print n + 0 }' log`
test "$count" -eq 0 &&
  # only a clean run is kept
  exec 3>&1 tar -czf "out-$(date +%F).tgz" out/!(*.tmp)
)sh") == "echo python3 echo echo awk test exec date");
}

}  // namespace sbx::shell
