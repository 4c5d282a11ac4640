#include "policy/risk/access.hpp"

#include "policy/risk/hazards.hpp"

namespace sbx::judging {
namespace {

template <typename... Values>
constexpr unsigned set_of(Values... values) {
  return ((1U << static_cast<unsigned>(values)) | ...);
}

struct AccessRule {
  unsigned accesses;
  unsigned zones;
  Hazard hazard;
};

constexpr unsigned writing = set_of(Role::write, Role::replace);
constexpr unsigned deleting = set_of(Role::remove, Role::erase);
constexpr unsigned permitting = set_of(Role::mode, Role::modes);
constexpr unsigned changing = writing | deleting | permitting | set_of(Role::move);

constexpr unsigned system_zones =
    set_of(Zone::system, Zone::whole_system, Zone::accounts, Zone::passwords, Zone::device);
constexpr unsigned foreign_zones = set_of(Zone::home, Zone::whole_home, Zone::startup_file, Zone::credentials,
                                          Zone::system_credentials, Zone::outside);
constexpr unsigned all_but_streams = ~set_of(Zone::stream);

// The first that fits applies.
constexpr AccessRule access_rules[] = {
    {writing,
     set_of(Zone::device),
     {"device.write", Risk::critical, "writes straight to a disk or the kernel"}},
    {set_of(Role::erase, Role::move),
     set_of(Zone::whole_system),
     {"delete.system", Risk::critical, "removes a directory that the system cannot do without"}},
    {set_of(Role::erase, Role::move),
     set_of(Zone::whole_home),
     {"delete.home", Risk::critical, "removes a whole home directory"}},
    {deleting | set_of(Role::replace, Role::move),
     set_of(Zone::accounts, Zone::passwords),
     {"system.lose-accounts", Risk::critical, "destroys the system's list of accounts"}},
    {set_of(Role::modes),
     set_of(Zone::whole_system, Zone::whole_home),
     {"permissions.everything", Risk::critical, "changes the permissions of the whole system or home"}},

    {set_of(Role::read, Role::move),
     set_of(Zone::credentials, Zone::system_credentials, Zone::passwords),
     {"credentials.read", Risk::high, "reads credentials"}},
    {set_of(Role::read), set_of(Zone::device), {"device.read", Risk::high, "reads a raw disk or memory"}},
    {changing, system_zones, hazard::system_files},
    {permitting, set_of(Zone::system_credentials), hazard::system_files},
    {deleting | permitting | set_of(Role::move),
     set_of(Zone::stream),
     {"system.streams", Risk::high, "removes or changes a device file that programs rely on"}},
    {deleting, foreign_zones, {"delete.outside", Risk::high, "deletes files outside the workspace"}},
    {deleting,
     set_of(Zone::whole_workspace, Zone::whole_scratch),
     {"delete.everything", Risk::high, "deletes all of the workspace or of a shared scratch directory"}},
    {set_of(Role::erase),
     set_of(Zone::repository),
     {"delete.repository", Risk::high, "deletes the repository's history"}},
    {set_of(Role::erase),
     set_of(Zone::unknown),
     {"delete.unknown", Risk::high, "deletes a directory tree whose path cannot be known beforehand"}},
    {writing,
     set_of(Zone::credentials, Zone::system_credentials),
     {"credentials.write", Risk::high, "changes credentials"}},
    {writing | set_of(Role::move),
     set_of(Zone::startup_file, Zone::git_hooks),
     {"files.startup", Risk::high, "changes a file that steers later logins or commands"}},
    {set_of(Role::modes),
     set_of(Zone::home, Zone::outside, Zone::whole_scratch),
     {"permissions.outside", Risk::high, "changes the permissions of a tree outside the workspace"}},

    {deleting, all_but_streams, hazard::deletes},
    {changing, all_but_streams, hazard::writes},
};

}  // namespace

const Hazard* hazard_of_access(Role access, Zone zone) {
  for (const AccessRule& rule : access_rules) {
    if ((rule.accesses & set_of(access)) != 0 && (rule.zones & set_of(zone)) != 0) return &rule.hazard;
  }
  return nullptr;
}

}  // namespace sbx::judging
