#include "tests/conformance/hosts.hpp"
#include "tests/conformance/promise.hpp"

namespace sbx::test {
namespace {

// From here on Landlock governs signals and every kind of Unix socket.
constexpr long complete_landlock_abi = 9;

Strings in_order(Strings list) {
  std::ranges::sort(list);
  return list;
}

PROMISE(every_backend, "a backend declares its known gaps and no others") {
  box.repository();
  box.warm_up();
  Strings declared = box.record().texts("gaps");
  if (kernel_landlock_abi() < complete_landlock_abi) {
    std::erase_if(declared, [&](const auto& gap) { return contains(box.backend.gaps_on_old_kernels, gap); });
  }
  CHECK(in_order(declared) == in_order(box.backend.gaps));
}

PROMISE(every_backend, "gaps are announced once for each workspace and are in every record") {
  for (const std::string& workspace : {box.workspace, box.other}) {
    box.enter(workspace);
    const Result first = box.inside("true");
    const Strings gaps = box.record().texts("gaps");
    CHECK(first.messages().empty() == gaps.empty());
    for (const std::string& gap : gaps) CHECK_MESSAGE(mentions(first.err, gap), gap);
    CHECK(box.inside("true").err.empty());
    CHECK(box.audit().at(0).texts("gaps") == gaps);
  }
}

PROMISE(every_backend, "doctor finds the backend working and lists the gaps that a run declares") {
  box.repository();
  box.warm_up();
  const Strings image = box.backend.is_container() ? Strings{"--image", "localhost/sbx-busybox"} : Strings{};
  const Record doctor(box.sbx(Strings{"doctor", "--json"} + image).out);
  CHECK(contains(doctor.texts("backends", "name"), box.backend.name));
  for (const Record& entry : doctor.items("backends")) {
    if (entry["name"] != box.backend.name) continue;
    CHECK(entry["works"] == "true");
    for (const std::string& gap : box.record().texts("gaps")) {
      CHECK_MESSAGE(contains(entry.texts("gaps", "id"), gap), gap);
    }
    CHECK_FALSE(contains(entry.texts("gaps", "summary"), ""));
  }
}

PROMISE(every_backend, "a read-only run and a failing run and a refused run leave three records") {
  box.policy("[commands]\ndeny = ['touch']");
  CHECK(box.run({"ls"}).code == 0);
  CHECK(box.run({"false"}).code == 1);
  CHECK(box.run({"touch", "ran"}).code == 126);
  CHECK_FALSE(box.has("ran"));
  Strings endings;
  for (const Record& run : box.audit()) endings.push_back(cat(run["argv/0"], ' ', run["outcome"]));
  CHECK(endings == Strings{"touch refused", "false exited", "ls exited"});
}

PROMISE(sandboxes, "only the command is confined and sbx still writes its log and report") {
  box.policy("[filesystem]\nworkspace = 'read'\nhome = 'temporary'");
  box.denies("test -s " + box.state + "/audit.db && : >>" + box.state + "/audit.db");
  CHECK(box.record()["outcome"] == "exited");
  CHECK(box.audit().at(0)["outcome"] == "exited");
}

}  // namespace
}  // namespace sbx::test
