#pragma once

#include "policy/risk/rule.hpp"

// The hazards that several areas share.
namespace sbx::judging::hazard {

// These two are what `commands.unlisted` passes over.
inline constexpr Hazard builtin{"shell.builtin", Risk::low, "is a harmless shell builtin"};
inline constexpr Hazard wrapper{"shell.wrapper", Risk::low, "only starts another command"};

inline constexpr Hazard reads{"program.read-only", Risk::low, "only reads or prints"};
inline constexpr Hazard help{"program.help", Risk::low, "only prints its help or version"};
inline constexpr Hazard dry_run{"program.dry-run", Risk::low, "only shows what it would do"};

inline constexpr Hazard unknown{"program.unknown", Risk::medium, "is not a program that sbx knows"};
inline constexpr Hazard changes{"program.changes", Risk::medium, "can make ordinary changes"};
inline constexpr Hazard writes{"files.write", Risk::medium, "creates or changes files"};
inline constexpr Hazard deletes{"files.delete", Risk::medium, "deletes files"};
inline constexpr Hazard runs_code{"code.run", Risk::medium, "runs code that sbx does not read"};
inline constexpr Hazard builds{"code.build", Risk::medium, "builds, checks or tests the project"};
inline constexpr Hazard network{"network.use", Risk::medium, "uses the network"};

inline constexpr Hazard fetched_code{"code.fetched", Risk::high, "runs code that was downloaded or decoded"};
inline constexpr Hazard secrets{"credentials.print", Risk::high, "reads or prints stored credentials"};
inline constexpr Hazard publishes{"publish.release", Risk::high, "publishes or withdraws a release"};
inline constexpr Hazard deletes_resource{"cloud.delete", Risk::high,
                                         "deletes or stops something in a remote service"};
inline constexpr Hazard configures{"system.configure", Risk::high, "changes the system's settings"};
inline constexpr Hazard system_files{"system.files", Risk::high, "changes the system's files"};
inline constexpr Hazard drops_data{"database.drop", Risk::high,
                                   "drops or empties a database or a part of one"};
inline constexpr Hazard steered_shell{"network.shell", Risk::high,
                                      "hands a shell to whoever is at the other end"};

inline constexpr Hazard power{"system.power", Risk::critical, "shuts down or restarts the machine"};

}  // namespace sbx::judging::hazard
