#include <set>

#include "core/sys/files.hpp"
#include "tests/conformance/hosts.hpp"
#include "tests/conformance/promise.hpp"
#include "tests/support/paths.hpp"

namespace sbx::test {
namespace {

// Each is "BACKEND GAP".
using Cells = std::set<std::string>;

// The cells of the table of gaps in sbx(1) that hold one of MARKS.
Cells marked_in(const std::string& manual, const Strings& marks) {
  const std::size_t start = manual.find("\ngap;") + 1;
  const std::string table =
      replace_all(manual.substr(start, manual.find("\n.TE", start) - start), "\\-", "-");
  const std::vector<std::string_view> lines = split(table, '\n');
  const std::vector<std::string_view> backends = split(lines[0], ';');
  Cells cells;
  for (const std::string_view line : lines) {
    const std::vector<std::string_view> row = split(line, ';');
    for (std::size_t column = 1; column < row.size(); ++column) {
      if (contains(marks, row[column])) cells.insert(cat(backends.at(column), ' ', row[0]));
    }
  }
  return cells;
}

Cells declared_by(const Fixture& box, const Strings& doctor, const Strings& options = {}) {
  Cells cells;
  for (const Record& backend :
       Record(box.exec(doctor + Strings{"doctor", "--json"} + options).out).items("backends")) {
    for (const std::string& gap : backend.texts("gaps", "id")) cells.insert(cat(backend["name"], ' ', gap));
  }
  return cells;
}

Strings only_in(const Cells& some, const Cells& others) {
  Strings cells;
  std::ranges::set_difference(some, others, std::back_inserter(cells));
  return cells;
}

TEST_CASE("the manual's table of gaps is what the backends declare" *
          doctest::skip(automatic_choice().empty())) {
  const std::string manual = read_file(source_dir() + "/man/sbx.1").value();
  Fixture box;
  box.repository();
  // So that doctor asks no engine of this machine.
  for (const char* engine : {"docker", "podman"}) box.program(cat("../other/bin/", engine), "exit 1");
  box.launch.environment["PATH"].insert(0, box.other + "/bin:");
  Cells declared = declared_by(box, {"sbx"});
  CHECK(only_in(marked_in(manual, {"yes"}), declared) == Strings{});
  if (kernel_landlock_abi() >= 9) CHECK(only_in(declared, marked_in(manual, {"yes"})) == Strings{});

  declared.merge(declared_by(box, {"sbx", "run", "--", "sbx"}));
  declared.merge(declared_by(box, {"sbx", "run", "--", "sbx"}, {"--undoable"}));
  box.set_up("touch real; ln -s real secret; " +
             python("import socket\nsocket.socket(socket.AF_UNIX).bind('../other/server')"));
  declared.merge(declared_by(box, {"sbx", "run", "--", "sbx"},
                             {"--deny", "real", "--allow-host", "example.test", "--publish", "3000"}));
  box.write(box.user_policy,
            "[audit]\nchanges = true\n[sandbox]\nsockets = '../other/server'\nimage = "
            "'localhost/any'\n[filesystem]\ndeny = ['secret', '/sys/kernel']\nread = "
            "['/proc/self/root/usr/share']\n"
            "[network]\nallow = ['example.test']\npublish = [3000]\n[secrets.KEY]\nfrom = 'env:HOME'\nhosts "
            "= ['example.test']\n");
  declared.merge(declared_by(box, {"sbx"}));
  box.write(box.user_policy,
            "[network]\nmode = 'open'\ndeny = ['example.test']\n[secrets.KEY]\nfrom = 'env:HOME'\nhosts = "
            "['example.test']\n");
  box.launch.prepare = remove_landlock;
  declared.merge(declared_by(box, {"sbx"}));
  box.launch.prepare = {};
  box.write(box.user_policy, "");
  box.sbx({"run", "--backend", "landlock", "--review", "--", "true"});
  if (contains(box.audit().at(0).texts("gaps"), "box-path")) declared.insert("landlock box-path");
  // systems_test.cpp has the case for this one, which needs root.
  declared.insert({"landlock account", "firejail account"});
  // This one needs both an older kernel and no listener.
  if (kernel_landlock_abi() >= 9) declared.insert("landlock unix-sockets");
  // Doctor takes no --fd. Each engine's own suite has the case.
  declared.insert({"firejail descriptors", "docker descriptors", "podman descriptors"});
  CHECK(only_in(marked_in(manual, {"yes", "some"}), declared) == Strings{});
  CHECK(only_in(declared, marked_in(manual, {"yes", "some"})) == Strings{});
}

}  // namespace
}  // namespace sbx::test
