#include "core/audit/prune/prune.hpp"

#include "core/audit/log_reader.hpp"
#include "core/audit/proof/verify.hpp"
#include "core/audit/prune/cut.hpp"
#include "core/audit/prune/sweep.hpp"
#include "core/audit/run_index.hpp"
#include "core/sys/caller.hpp"

namespace sbx {
namespace {

class Pruner {
 public:
  Pruner(const PruneRequest& request, const AuditPolicy& policy, const Caller& caller)
      : request_(request),
        directory_(policy.dir.value),
        fault_(verify_log(directory_).fault),
        redactor_(caller.environment, policy.redact),
        user_(user_name(caller.uid)),
        log_(log_settings(policy, caller)) {}

  Pruning prune(Database& reader) {
    // A prune would cover up a cut start, and take the evidence of an edit with it.
    if (fault_ && !request_.force) {
      throw Error(cat("nothing is pruned, since ", fault_->message),
                  "export the log as evidence, then add --force; the prune record will name the fault");
    }
    const Bytes size = size_of_log(reader.path());
    const std::int64_t limit = last_record_before(reader, request_.before);
    Cut cut = next_cut(reader, limit);
    while (!request_.dry_run && cut.through > cut.head.pruned && !record(cut)) cut = next_cut(reader, limit);
    if (!request_.dry_run && cut.through > 0) sweep(log_, cut.through);
    return {.events = cut.through - cut.head.pruned,
            .runs = cut.runs,
            .through = cut.through,
            .held = std::max<std::int64_t>(limit - cut.through, 0),
            .held_by = cut.held_by,
            .freed = request_.dry_run ? 0 : size - std::min(size, size_of_log(reader.path()))};
  }

 private:
  Cut next_cut(Database& reader, std::int64_t limit) {
    log_.append_if({}, [](Database& database) {
      RunIndex::catch_up(database);
      return true;
    });
    return choose_cut(reader, LockFile::for_reading(directory_), limit);
  }

  Event event_for(const Cut& cut) const {
    const SigningKey key(directory_);
    const std::string signature =
        key.sign(prune_statement(cut.through, cut.hash, format_time(request_.before)));
    Event event("prune", {});
    event.set_text("user", redactor_.text(user_));
    event.set_time("before", request_.before);
    event.set_number("through", cut.through);
    event.set_digest("hash", cut.hash);
    event.set_number("events", cut.through - cut.head.pruned);
    event.set_number("runs", cut.runs);
    if (fault_) event.set_text("fault", redactor_.text(fault_->message));
    event.set_digest("public_key", key.public_key());
    event.set_digest("signature_r", signature.substr(0, 64));
    event.set_digest("signature_s", signature.substr(64));
    return event;
  }

  bool record(const Cut& cut) {
    const Event event = event_for(cut);
    return log_.append_if({&event, 1}, [&cut](Database& database) {
      if (!still_holds(database, cut)) return false;
      database.run("UPDATE head SET pruned_seq=?", {cut.through});
      return true;
    });
  }

  const PruneRequest& request_;
  std::string directory_;
  std::optional<Fault> fault_;
  Redactor redactor_;
  std::string user_;
  LogWriter log_;
};

}  // namespace

Pruning prune_log(const PruneRequest& request, const AuditPolicy& policy, const Caller& caller) {
  const std::unique_ptr<Database> reader = open_log_if_present(log_path(policy.dir.value));
  return reader ? Pruner(request, policy, caller).prune(*reader) : Pruning();
}

}  // namespace sbx
