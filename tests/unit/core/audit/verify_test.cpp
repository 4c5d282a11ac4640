#include <fcntl.h>

#include "core/audit/export.hpp"
#include "core/audit/proof/verify.hpp"
#include "core/audit/prune.hpp"
#include "core/audit/run_index.hpp"
#include "core/audit/schema.hpp"
#include "core/sys/files.hpp"
#include "tests/unit/core/audit/scratch_log.hpp"

namespace sbx::test {
namespace {

std::string finding_of(const Verification& result) {
  return result.fault ? cat(name_of(result.fault->kind), ' ', result.fault->seq) : "ok";
}

// 100 records, of which the first 64 are indexed.
struct ProvenLog : ScratchLog {
  ProvenLog() { record_others(50); }

  std::string finding(const LogExpectation& expected = {}) const {
    return finding_of(verify_log(directory, expected));
  }

  // Leaves the log as it was.
  std::string finding_after(const std::string& sql, const LogExpectation& expected = {}) const {
    const TempDir copy;
    database().run(cat("VACUUM INTO '", copy / "audit.db", '\''));
    Database(copy / "audit.db", Database::Access::write, default_lock_timeout).run_script(sql.c_str());
    return finding_of(verify_log(copy.path(), expected));
  }

  Strings lines() const {
    std::string text;
    export_log(directory, ExportFormat::jsonl, std::nullopt,
               [&text](std::string_view piece) { text += piece; });
    const auto parts = split(trim(text), '\n');
    return {parts.begin(), parts.end()};
  }

  std::string finding_in(const Strings& records, const LogExpectation& expected = {}) const {
    const Fd file(::open(scratch.write("export.jsonl", join(records, "\n")).c_str(), O_RDONLY | O_CLOEXEC));
    return finding_of(verify_export(file.get(), expected));
  }

  // Of all that is there now.
  Pruning prune(bool force = false) const {
    return prune_log({current_time() + Duration(1), force}, policy, caller);
  }
};

// As someone would who covers up a change.
Strings with_new_chain(Strings records) {
  for (std::size_t i = 1; i < records.size(); ++i) {
    Json event = Json::parse(records[i]);
    event["prev"] = sha256_hex(records[i - 1]);
    records[i] = event.dump();
  }
  return records;
}

}  // namespace

TEST_CASE("a view of a record gives what its tree gives") {
  for (
      const std::string text :
      {R"({"run":"a","argv":["/bin/x","y"],"tags":{"k":"v","n":3},"exit_code":0,"outcome":"exited"})",
       R"( { "run" : "a" , "argv" : [ "x" ] , "tags" : { } , "exit_code" : -1 , "outcome" : "new" } )",
       R"({"run":"a\"}\\","argv":["\u00e9]"],"tags":{"\n":"}"},"exit_code":0.5,"outcome":"running"})",
       R"({"run":"a","argv":["?"],"argv_base64":["/w=="],"name":"?","name_base64":"/w==","tags_base64":{"/w==":"/w=="}})",
       R"({"run":"a","run":"b","argv":[[1],"x"],"tags":[],"name":7,"workspace":null,"exit_code":"0"})",
       R"({"run":"a","argv":[],"":"","risk":{"risk":"low"}})"}) {
    INFO(text);
    RecordView view;
    REQUIRE(view.read(text));
    Strings keys = keys_of_facts(view);
    for (const std::string& key : keys_of_end(view)) keys.push_back(key);
    CHECK(join(keys, " ") == join(keys_of(run_record(Json::parse(text), Json::parse(text))), " "));
    for (std::size_t length = 0; length < trim(text).size(); ++length)
      CHECK_FALSE(view.read(trim(text).substr(0, length)));
  }
}

TEST_CASE_FIXTURE(ProvenLog, "verify names the record that was changed in the table") {
  CHECK(finding() == "ok");
  for (const int seq : {1, 2, 50, 99, 100}) {
    const std::string where = cat(" WHERE seq=", seq);
    for (const char* value :
         {"replace(record,'run.','rum.')", "record||' '", "'nonsense'", "json_set(record,'$.seq',77)",
          "json_set(record,'$.prev',hex(randomblob(32)))"}) {
      CHECK_MESSAGE(finding_after(cat("UPDATE events SET record=", value, where)) == cat("edited ", seq),
                    std::string(value));
    }
    CHECK(finding_after("DELETE FROM events" + where) == cat("removed ", seq));
  }
  for (const int seq : {1, 50, 99}) {
    CHECK(finding_after(cat("UPDATE events SET seq=-seq WHERE seq IN(", seq, ',', seq + 1,
                            ");UPDATE events SET seq=", 2 * seq + 1, "+seq WHERE seq<0")) ==
          cat("reordered ", seq));
  }
  CHECK(finding_after("UPDATE events SET record=record||' ' WHERE seq IN(7,8,30)") == "edited 7");
  CHECK(finding_after("UPDATE events SET seq=200 WHERE seq=100") == "edited 100");
  CHECK(finding_after("DELETE FROM events") == "removed 1");
  CHECK(finding_after("DELETE FROM events WHERE seq>90") == "removed 91");
  CHECK(finding_after("INSERT INTO events SELECT 0,record FROM events WHERE seq=1") == "inserted 0");
  CHECK(finding_after("INSERT INTO events SELECT 101,json_object('seq',101,'prev',hash) FROM head") ==
        "inserted 101");
  CHECK(finding_after("UPDATE events SET seq=-seq WHERE seq>50;UPDATE events SET seq=1-seq WHERE seq<0;"
                      "INSERT INTO events SELECT 51,record FROM events WHERE seq=10") == "inserted 51");
}

TEST_CASE_FIXTURE(ProvenLog, "verify names the line that was changed in an export") {
  const Strings whole = lines();
  CHECK(finding_in(whole) == "ok");
  for (const int seq : {1, 2, 50, 99}) {
    const auto finding_with = [&](const std::function<void(Strings&, Strings::iterator)>& change) {
      Strings changed = whole;
      change(changed, changed.begin() + seq - 1);
      return finding_in(changed);
    };
    CHECK(finding_with([](Strings&, auto at) { *at += ' '; }) == cat("edited ", seq));
    CHECK(finding_with([](Strings&, auto at) { *at = replace_all(*at, "\"seq\":", "\"seq\":7"); }) ==
          cat("edited ", seq));
    CHECK(finding_with([](Strings& all, auto at) { all.erase(at); }) == cat("removed ", seq));
    CHECK(finding_with([](Strings& all, auto at) { all.insert(at, *at + ' '); }) == cat("inserted ", seq));
    CHECK(finding_with([](Strings& all, auto at) { all.insert(at, "{}"); }) == cat("inserted ", seq));
    CHECK(finding_with([](Strings&, auto at) { std::swap(at[0], at[1]); }) == cat("reordered ", seq));
  }
  const Strings part(whole.begin() + 40, whole.end());
  CHECK(finding_in(part, {.after = 40}) == "ok");
  CHECK(finding_in(part, {.after = 30}) == "removed 31");
}

TEST_CASE_FIXTURE(ProvenLog, "verify names the run that a derived table misreports") {
  for (const char* sql :
       {"DELETE FROM runs WHERE seq=21", "UPDATE runs SET ending=24 WHERE seq=21",
        "UPDATE runs SET facts='21' WHERE seq=21", "DELETE FROM run_keys WHERE run=21 AND key='any='",
        "UPDATE runs SET started=5 WHERE seq=21", "INSERT INTO run_keys VALUES('failed=',21)",
        "UPDATE run_keys SET key=CAST(key AS BLOB) WHERE run=21", "DELETE FROM run_events WHERE seq=22",
        "UPDATE run_events SET run=23 WHERE seq=22",
        "DELETE FROM runs WHERE seq=21;DELETE FROM run_keys WHERE run=21;DELETE FROM run_events WHERE run=21",
        "UPDATE head SET indexed_seq=20"}) {
    CHECK_MESSAGE(finding_after(sql) == "derived 21", std::string(sql));
  }
  CHECK(finding_after("UPDATE head SET indexed_seq=100") == "derived 65");
  CHECK(finding_after("UPDATE head SET pruned_seq=10") == "derived 1");
  CHECK(finding_after("INSERT INTO runs VALUES(500,1,2,3)") == "derived 500");
  CHECK(finding_after(
            "DELETE FROM runs;DELETE FROM run_keys;DELETE FROM run_events;UPDATE head SET indexed_seq=0") ==
        "ok");
  record_others(2100);
  CHECK(finding_after("DELETE FROM run_keys WHERE run IN(4001,4003) AND key='risk=low'") == "derived 4001");
}

TEST_CASE_FIXTURE(ProvenLog, "runs of every shape verify once they are indexed") {
  RunFacts odd = facts_for({"\xff\"", "x"}), waiting = facts_for({"a"}), unended = facts_for({"b"});
  odd.tags = {{"a", "b=c"}, {"a=b", "c"}, {"\xfe", std::string(99, 'v')}};
  RunRecorder run = recorder();
  run.approval(odd, true, "flag");
  run.approval(waiting, true, "flag");
  run.started_within(odd, 0);
  run.started_within(unended, 0);
  run.queue_file(facts_for({"c"}), "made", "/x");
  record_others();
  odd.backend = "landlock";
  run.ended(odd, {Signalled{9}});
  run.not_started(facts_for({}), {Refused{"no"}});
  record_others();
  CHECK(finding() == "ok");
}

TEST_CASE_FIXTURE(ProvenLog, "a seal finds a cut tail, a rewritten chain and its own forgery") {
  const Seal seal = seal_log(directory);
  const LogExpectation sealed{parse_seals(seal.json()), seal.public_key};
  record_others(5);
  CHECK(verify_log(directory, sealed).sealed == 100);
  Strings records = lines();
  const std::string cut =
      cat("DELETE FROM events WHERE seq>90;UPDATE head SET seq=90,hash='", sha256_hex(records[89]), '\'');
  CHECK(finding_after(cut) == "ok");
  CHECK(finding_after(cut, sealed) == "removed 91");
  CHECK(finding_of(verify_log(scratch / "missing", sealed)) == "removed 1");
  records[10] = replace_all(records[10], "other", "else");
  CHECK(finding_in(with_new_chain(records)) == "ok");
  CHECK(finding_in(with_new_chain(records), sealed) == "rewritten 100");

  for (const char* key : {"v", "type", "time", "first", "seq", "hash", "public_key", "signature", "more"}) {
    Json altered = Json::parse(seal.json());
    altered[key] = altered[key].is_number() ? Json(2) : Json(std::string(64, 'a'));
    CHECK(finding({parse_seals(altered.dump())}) == "bad_seal 0");
  }
  CHECK(finding({parse_seals("")}) == "bad_seal 0");
  CHECK(finding({parse_seals(Json::parse(seal.json()).dump(2))}) == "ok");
  CHECK(finding({parse_seals(cat(seal_log(directory).json(), '\n', seal.json(), '\n'))}) == "ok");
  Seal forged = seal;
  forged.sign(SigningKey(scratch.path()));
  CHECK(finding({{forged}, seal.public_key}) == "bad_seal 0");
}

TEST_CASE_FIXTURE(ScratchLog, "the write-ahead log of a linked log is found") {
  const std::string target = scratch / "elsewhere.db";
  record(facts_for({"first"}));
  database().run("PRAGMA wal_checkpoint(TRUNCATE)");
  REQUIRE(::rename(path.c_str(), target.c_str()) == 0);
  REQUIRE(::symlink(target.c_str(), path.c_str()) == 0);
  record(facts_for({"second"}));
  CHECK(status_of(write_ahead_path(path)).value().st_size > 0);
  CHECK(seal_log(directory).seq == 4);
}

TEST_CASE_FIXTURE(ProvenLog, "a broken log is not sealed, and is pruned only by force") {
  database().run("DELETE FROM events WHERE seq<=4");
  CHECK(mentions(failure_of([&] { seal_log(directory); }), "records 1 to 4 were removed"));
  CHECK(mentions(failure_of([&] { prune(); }), "--force"));
  prune(true);
  CHECK(mentions(lines().at(0), "records 1 to 4 were removed"));
  CHECK(finding() == "ok");
}

TEST_CASE_FIXTURE(ProvenLog, "a key that is damaged or open to others is not used") {
  seal_log(directory);
  ::chmod((directory + "/audit.key").c_str(), 0644);
  CHECK(mentions(failure_of([&] { seal_log(directory); }), "open to other users"));
  replace_file(directory + "/audit.key", "short");
  CHECK(mentions(failure_of([&] { seal_log(directory); }), "is damaged"));
}

TEST_CASE_FIXTURE(ProvenLog, "a pruned log verifies, under old seals too, and a further cut does not") {
  const LogExpectation sealed{{seal_log(directory)}};
  record_others(5);
  CHECK(prune().runs == 55);
  record_others(40);
  CHECK(runs().size() == 40);
  CHECK(database().number("SELECT min(seq) FROM events") == 111);
  CHECK(finding(sealed) == "ok");
  CHECK(finding_in(lines(), sealed) == "ok");
  CHECK(finding_after("DELETE FROM events WHERE seq=111").starts_with("removed"));
  CHECK(finding_after("UPDATE events SET record=json_set(record,'$.through',5) WHERE seq=111") ==
        "edited 111");

  Strings records = lines();
  Json forged = Json::parse(records[0]);
  forged.update({{"seq", 192}, {"through", 121}, {"hash", sha256_hex(records[10])}});
  records.erase(records.begin(), records.begin() + 11);
  records.push_back(forged.dump());
  CHECK(finding_in(with_new_chain(records)) == "ok");
  CHECK(finding_in(with_new_chain(records), sealed) == "removed 1");

  CHECK(prune().through == 191);
  CHECK(finding(sealed) == "ok");
}

TEST_CASE_FIXTURE(ProvenLog, "prune carries a live run forward, unless that is too long or gains nothing") {
  const RunFacts earlier = facts_for({"earlier"}), live = facts_for({"live"});
  recorder().started_within(facts_for({"lost"}), 0);
  RunRecorder one = recorder(), other = recorder();
  one.started_within(earlier, 0);
  other.started_within(live, 0);
  one.ended(earlier, exit_with(0));
  CHECK(prune().through == 104);
  CHECK(runs().size() == 1);
  CHECK(prune().held_by == live.id);

  for (int i = 0; i <= 50'000; ++i) other.queue_input(live, 1);
  other.flush();
  record_others(3);
  const Pruning held = prune();
  CHECK(held.runs == 0);
  CHECK(held.held_by == live.id);
  other.ended(live, exit_with(0));
  CHECK(runs({.outcomes = {"exited"}}).size() == 4);
  CHECK(finding() == "ok");
}

TEST_CASE_FIXTURE(ProvenLog, "prune gives space back, and one that was interrupted is finished by the next") {
  record_others(1500);
  database().run("PRAGMA wal_checkpoint(TRUNCATE)");
  const off_t size = status_of(path).value().st_size;
  database().run_script("CREATE TRIGGER stop BEFORE DELETE ON events BEGIN SELECT raise(ABORT,'stop');END");
  CHECK_THROWS(prune());
  database().run("DROP TRIGGER stop");
  CHECK(runs().empty());
  CHECK(finding() == "ok");
  CHECK(prune_log({Time()}, policy, caller).events == 0);
  CHECK(database().number("SELECT count(*) FROM events") == 1);
  CHECK(status_of(path).value().st_size < size / 20);
  CHECK(finding() == "ok");
}

TEST_CASE_FIXTURE(ProvenLog, "an export that a prune overtakes fails") {
  record_others(300);
  CHECK(mentions(
      failure_of([&] { export_log(directory, ExportFormat::jsonl, 0, [&](std::string_view) { prune(); }); }),
      "pruned during the export"));
}

}  // namespace sbx::test
