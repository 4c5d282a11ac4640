#pragma once

#include <sys/types.h>

namespace sbx::native {

// Like fork(2), with the child in new user, mount, pid and IPC namespaces.
pid_t fork_into_namespaces();

// From outside: each user and group is itself inside. Root maps all, and anyone else just their own.
void map_identities(pid_t child);

}  // namespace sbx::native
